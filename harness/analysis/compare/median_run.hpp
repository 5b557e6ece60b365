#pragma once

#include <optional>

#include "analysis/compare/cases.hpp"
#include "analysis/findings/stalls.hpp"

// A case's findings come from its median run by time lost, so that one odd repeat decides nothing.
namespace ddpbench {

/// The median by the cost of all findings; null for a case without a complete run.
const Result* median_run(const Case& measured);

/// The stalls of the median run by stalls. Null under shared_gpu.
std::optional<Stalls> stalls_of(const Case& measured);

}  // namespace ddpbench
