#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace ddpbench {

inline constexpr std::size_t kMiB = std::size_t{1} << 20U;

/// The bytes of a file or pipe. Throws InputError, naming the file, when it is missing, unreadable
/// or longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Like read_file, as UTF-8 with LF line ends. A byte order mark selects UTF-16 or is dropped.
std::string read_text_file(const std::filesystem::path& path, std::size_t limit);

/// Replaces `path` so that a reader, or a crash, sees the old content or the new and never a mix.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// $DDPBENCH_CACHE, or ddpbench/ under $XDG_CACHE_HOME or ~/.cache. Not created.
std::filesystem::path cache_folder();

}  // namespace ddpbench
