#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "importers/logs/general/series_finder.hpp"

namespace ddpbench {

/// The training steps that the general reader found, in the format kStepLog.
struct StepLog {
  std::vector<StepLine> steps;
  std::string format;
  RunFacts facts;
  std::map<std::string, std::string> fields;  ///< See ImportedLog.
  std::int64_t unread_lines = 0;
  std::vector<std::string> warnings;
};

/// The second half of the general reader: takes the series that is the training, if there is one.
/// Throws InputError, without the file's name, where the choice or the reading is ambiguous.
std::optional<StepLog> take_step_log(SeriesFinder& finder);

}  // namespace ddpbench
