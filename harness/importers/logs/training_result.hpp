#pragma once

#include "importers/inputs.hpp"
#include "importers/logs/runs.hpp"

namespace ddpbench {

/// The result of one run, without its label and file name. It has no summary when the run's lines
/// show nothing but its first step.
Result training_result(const TrainingRun& run, const ImportOptions& options);

}  // namespace ddpbench
