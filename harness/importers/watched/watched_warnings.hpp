#pragma once

#include <span>
#include <vector>

#include "importers/watched/joined_steps.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Says what the recording of a watched job could not see.
void add_watched_warnings(Result& result, const WatchedJob& job,
                          const std::vector<RankFacts>& ranks,
                          const std::vector<StepOutline>& measured);

/// For steps that were left out before the measured ones, and that would have lowered the rate.
void warn_of_slow_warmup(Result& result, std::span<const StepOutline> warmup,
                         std::span<const StepOutline> measured);

}  // namespace ddpbench
