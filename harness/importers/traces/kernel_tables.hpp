#pragma once

#include "importers/traces/host_steps.hpp"
#include "results/schema/profile.hpp"

namespace ddpbench {

/// The profile of one rank, by the summary that `run --profile` uses. `job` has no steps where the
/// trace's own events mark steps and phases. Null if the trace has none either.
std::optional<Profile> make_kernel_tables(RankTrace trace, const HostSteps& job);

}  // namespace ddpbench
