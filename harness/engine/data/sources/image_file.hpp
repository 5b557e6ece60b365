#pragma once

#include <filesystem>

#include "engine/data/codecs/image.hpp"
#include "support/files.hpp"

namespace ddpbench {

inline constexpr std::size_t kMaxImageBytes = 128 * kMiB;

/// Reads into a buffer that the caller keeps, so that a worker need not map fresh memory for each
/// image. Throws BadImageError above the limit, InputError without permission, and
/// std::runtime_error when the file is gone or the storage fails.
void read_image_file(const std::filesystem::path& path, Bytes& bytes);

}  // namespace ddpbench
