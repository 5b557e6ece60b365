#pragma once

#include "results/schema/result.hpp"

namespace ddpbench {

/// The finding for a run in which nothing else costs a tenth of the step.
Finding compute_finding(const Result& result);

}  // namespace ddpbench
