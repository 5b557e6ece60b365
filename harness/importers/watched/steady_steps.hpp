#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "importers/watched/joined_steps.hpp"

// Which of a watched job's steps are measured.
namespace ddpbench {

inline constexpr const char* kEpochStarts = "epoch_starts";
/// The steps that `watch --profile` traces. They are never measured.
inline constexpr const char* kProfiler = "profiler";

/// The interruptions that come in most steps, and so belong to the step.
std::set<std::string> routine_interruptions(std::span<const StepOutline> steps);

/// Leaves out the steps with any other interruption than `routine`, and those few in which the
/// ranks ran different collectives.
std::vector<StepOutline> ordinary_steps(std::span<const StepOutline> steps,
                                        const std::set<std::string>& routine);

/// How many of the first steps are unlike the rest: slow from autotuning or compiling, or fast
/// because the loader filled its queue of `queued_batches` during start-up.
std::size_t count_warmup_steps(std::span<const StepOutline> steps, int queued_batches);

/// A DataLoader that is too slow delivers in rounds of one batch per worker, with one wait in each.
inline std::size_t steps_per_round(const RankFacts& rank) {
  return rank.loader ? static_cast<std::size_t>(std::max(1, rank.loader->workers)) : 1;
}

}  // namespace ddpbench
