#pragma once

#include <vector>

#include "importers/watched/joined_steps.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Says what the recording of a watched job could not see.
void add_watched_warnings(Result& result, const WatchedJob& job,
                          const std::vector<RankFacts>& ranks,
                          const std::vector<StepOutline>& measured);

}  // namespace ddpbench
