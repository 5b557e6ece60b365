#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

struct StoredResult {
  std::filesystem::path origin;  ///< The result.json or the log.
  Result result;
  std::optional<std::filesystem::path> steps_file;
  std::vector<StepRow> steps;  ///< Of traces, which have no steps.csv until they are imported.
  std::vector<std::filesystem::path> traces;  ///< All that were read. `origin` is the first.
};

struct ResultSet {
  std::vector<StoredResult> results;
  std::vector<SkippedCase> skipped;
  std::vector<std::string> notes;  ///< Such as runs that a sweep lists but that are missing.
  std::size_t unreadable = 0;      ///< Folders whose result is damaged or absent. Each has a note.
  /// The error of a damaged file that is not just one of a sweep's runs. It ends in exit code 2.
  std::optional<std::string> damage;
};

}  // namespace ddpbench
