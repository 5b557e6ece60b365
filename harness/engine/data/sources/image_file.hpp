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

/// Fills `bytes` from an open file, and shortens it where the file ends. Throws as fail_to_read().
void read_at(int file, const std::filesystem::path& path, std::uint64_t offset, Bytes& bytes);

/// Throws for errno: InputError without permission, and otherwise std::runtime_error.
[[noreturn]] void fail_to_read(const std::filesystem::path& path);

}  // namespace ddpbench
