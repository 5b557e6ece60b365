#pragma once

#include <cstdint>
#include <vector>

#include "importers/traces/gpu_timeline.hpp"
#include "importers/traces/host_steps.hpp"

namespace ddpbench {

/// One rank's part in a collective.
struct CollectiveCall {
  CollectiveFacts facts;
  Activity activity = Activity::blocked;  ///< Or `sync_bn`, or DDP's `broadcast`.
  std::int64_t launch_ns = 0;
  TraceSpan running;  ///< It includes the wait for the other ranks.
  TraceSpan blocked;  ///< When compute stood still for it. No two of these overlap.
};

/// NCCL's kernels and Gloo's calls, in the order of their launch.
std::vector<CollectiveCall> find_collective_calls(const RankTrace& trace, const HostSteps& job,
                                                  const GpuTimeline& gpu);

}  // namespace ddpbench
