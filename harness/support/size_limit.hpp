#pragma once

#include <cstddef>
#include <filesystem>

namespace ddpbench {

/// Throws InputError, naming the file and the limit.
[[noreturn]] void refuse_too_large(const std::filesystem::path& path, std::size_t limit);

/// The size of a file, or 0 for a pipe. Refuses a file beyond `limit` before any of it is read.
std::size_t size_within_limit(const std::filesystem::path& path, std::size_t limit);

}  // namespace ddpbench
