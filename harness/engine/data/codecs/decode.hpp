#pragma once

#include <filesystem>

#include "engine/data/codecs/image.hpp"
#include "support/files.hpp"

// These functions fill buffers that the caller keeps, so that a worker does not spend its time in
// the kernel, mapping fresh memory for each image.
namespace ddpbench {

inline constexpr std::size_t kMaxImageBytes = 128 * kMiB;

/// Throws BadImageError above the limit, InputError without permission, and std::runtime_error when
/// the file is gone or the storage fails.
void read_image_file(const std::filesystem::path& path, Bytes& bytes);

bool is_jpeg(ByteView bytes);

/// Decodes a whole JPEG or PNG, told apart by content, as Pillow's convert("RGB") does. Throws
/// BadImageError.
void decode_image(ByteView bytes, Image& image);

}  // namespace ddpbench
