#pragma once

#include <filesystem>

#include "importers/import_options.hpp"
#include "results/io/result_set.hpp"

namespace ddpbench {

/// Reads another tool's log, or a folder of logs: a result for each run in them. Throws InputError,
/// naming the file, when there is none.
ResultSet read_log(const std::filesystem::path& path, const ImportOptions& options);

/// Reads what read_results does, or what read_log does. Throws InputError, naming the file.
ResultSet read_input(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace ddpbench
