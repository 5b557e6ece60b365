#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// What imported profiler traces add to a result.
namespace ddpbench {

struct TracedRank {
  int rank = 0;
  // Over the whole of the rank's traces. Null where they hold no GPU activity.
  Figure span_ms;           ///< From the first to the last GPU activity.
  Figure idle_ms;           ///< The part of the span without any.
  Figure compute_ms;        ///< At least one kernel ran that is not NCCL's.
  Figure communication_ms;  ///< At least one of NCCL's kernels ran.
  // Per step.
  Figure loader_host_ms;  ///< The host's time in the DataLoader. The GPU may work meanwhile.
  /// The GPU ran nothing because the host had not launched its next work. This leaves out waits for
  /// data and for collectives, and lies within the ledger's other parts.
  Figure host_wait_ms;
  /// In how many of `matched_collectives` this rank was the last to arrive.
  std::optional<std::int64_t> arrived_last;
};

/// One kind of collective, per step, on the first rank.
struct TracedCollective {
  std::string name;
  double calls = 0;
  Figure elements;  ///< Older traces do not state sizes.
  Figure bytes;
  double ms = 0;       ///< With waits for other ranks, and with what compute hides.
  Figure transfer_ms;  ///< Each call's shortest time over the ranks. One rank cannot show it.
};

struct TracedJob {
  std::int64_t files = 0;
  std::string steps_from;  ///< What marked the steps: ProfilerStep, optimizer or ddpbench.
  std::vector<int> missing_ranks;
  std::vector<TracedRank> ranks;
  std::vector<TracedCollective> collectives;
  std::int64_t matched_collectives = 0;  ///< In all steps, between two or more ranks.
};

}  // namespace ddpbench
