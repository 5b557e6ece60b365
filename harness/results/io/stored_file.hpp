#pragma once

#include <filesystem>

#include "results/io/json.hpp"
#include "support/files.hpp"

namespace ddpbench {

inline constexpr std::size_t kMaxStoredBytes = 64 * kMiB;

/// Reads a result.json or a sweep.json. Throws InputError, naming the file.
template <class Stored>
Stored read_stored(const std::filesystem::path& file) {
  return from_json_text<Stored>(read_text_file(file, kMaxStoredBytes), file.string());
}

}  // namespace ddpbench
