#pragma once

#include <vector>

#include "importers/logs/training_format.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Sets the summary's times, the start-up and what `imported` says of the steps, with the caveats
/// and warnings on them. There is no summary when the lines show nothing but first steps.
void summarise_steps(const std::vector<StepLine>& steps, const RunFacts& facts, Result& result);

}  // namespace ddpbench
