#include "analysis/findings/cause.hpp"

namespace ddpbench {

/// Stalls in a log that the loader cannot explain. The loader's detector reports them.
const Cause kUnknownCause = {
    .name = "unknown",
    .remedy = "Measure the machine with `ddpbench run`, which times every step of every rank."};

}  // namespace ddpbench
