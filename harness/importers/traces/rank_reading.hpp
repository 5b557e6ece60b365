#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "importers/traces/collective_calls.hpp"
#include "results/schema/profile.hpp"
#include "results/schema/traced.hpp"

namespace ddpbench {

struct TracedStep {
  std::int64_t number = 0;
  std::int64_t begin_ns = 0;
  RankStep phases;  ///< Without the collectives below.
  std::vector<CollectiveCall> collectives;
  Figure host_ms;  ///< The step on the host's clock.
  Figure loader_host_ms;
  Figure host_wait_ms;
};

/// The little that is kept of one rank's trace.
struct RankReading {
  TraceOrigin origin;
  std::string steps_from;
  /// The job used a GPU, but the profiler did not record it. All times are then the host's.
  bool misses_gpu = false;
  std::vector<TracedStep> steps;
  TracedRank totals;
  std::optional<Profile> profile;
  std::set<std::string> warnings;
};

/// Times the steps on the GPU's clock, as CUDA events at the edges of their phases would have.
RankReading read_rank(RankTrace trace);

}  // namespace ddpbench
