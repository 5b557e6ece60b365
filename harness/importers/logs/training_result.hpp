#pragma once

#include <string_view>

#include "importers/import_options.hpp"
#include "importers/logs/runs.hpp"

namespace ddpbench {

/// Apex prints this for an update that it skips.
inline constexpr std::string_view kOverflowNote = "Gradient overflow.";

/// The result of one run, without its label and file name. It has no summary when the run's lines
/// show nothing but its first step. `known` is what holds for every run of the log.
Result training_result(const TrainingRun& run, const RunFacts& known, const ImportOptions& options);

}  // namespace ddpbench
