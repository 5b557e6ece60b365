#pragma once

#include <string>

#include "results/schema/result.hpp"

namespace ddpbench {

/// "loading the data"
std::string stage_in_words(const WaterfallStage& stage);

/// A stage of a diagnosis that costs a tenth of the step by the experiments or by the ledger, and
/// on which those two disagree. Such a stage rules out an all-clear. Null if there is none.
const WaterfallStage* disputed_stage(const Result& result);

}  // namespace ddpbench
