#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "results/result.hpp"

namespace ddpbench {

struct StoredResult {
  std::filesystem::path origin;  ///< The result.json or the log.
  Result result;
  std::optional<std::filesystem::path> steps_file;
};

struct ResultSet {
  std::vector<StoredResult> results;
  std::vector<SkippedCase> skipped;
  std::vector<std::string> notes;  ///< Such as runs that a sweep lists but that are missing.
};

/// Reads a result's folder or JSON file, a sweep's folder or sweep.json, or a folder that holds
/// those up to 4 levels down. A sweep's runs come in running order, and the others by name. A
/// `running` result gets its summary and ranks from the whole steps in its steps.csv.
/// Throws InputError, naming the file, for damage or when there is no result.
ResultSet read_results(const std::filesystem::path& path);

/// Passes each row of a steps.csv to `take`, in constant memory. Columns are found by name, and an
/// empty cell or absent part is null. A last line without a line end was cut, and is dropped.
/// Throws InputError, with the file and line, for other damage.
void read_steps(const std::filesystem::path& steps_csv,
                const std::function<void(const StepRow&)>& take);

}  // namespace ddpbench
