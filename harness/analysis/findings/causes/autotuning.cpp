#include "analysis/findings/cause.hpp"

namespace ddpbench {

// Only an experiment of `diagnose` can show it.
const Cause kAutotuningCause = {
    .name = "autotuning",
    .headline = "cuDNN's autotuning is off",
    .stage = Stage::compute,
    .advice = true,
    .remedy = "Let cuDNN time its algorithms. That helps only if the input size stays the same."};

}  // namespace ddpbench
