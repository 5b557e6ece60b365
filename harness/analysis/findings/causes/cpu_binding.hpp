#pragma once

#include "results/schema/result.hpp"

namespace ddpbench {

/// Turns the finding on a slow rank or loader into one of `cpu_binding`, for a rank that is bound.
void blame_binding(Finding& finding, const Result& result, const RankCpus& cpus);

}  // namespace ddpbench
