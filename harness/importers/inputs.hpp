#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "results/io/result_set.hpp"

namespace ddpbench {

/// What the user knows and a log may not state. None of it changes a stored result.
struct ImportOptions {
  std::optional<std::int64_t> global_batch;
  std::optional<int> world_size;
  std::optional<std::string> label;  ///< The file's stem by default.
};

/// Reads another tool's log, of at most 256 MiB: a result for each run in it. Throws InputError,
/// naming the file, when it holds none.
ResultSet read_log(const std::filesystem::path& path, const ImportOptions& options);

/// Reads what read_results does, or another tool's log. Throws InputError, naming the file.
ResultSet read_input(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace ddpbench
