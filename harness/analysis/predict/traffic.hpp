#pragma once

#include <cstdint>
#include <vector>

#include "results/schema/workload.hpp"
#include "support/setting.hpp"

namespace ddpbench {

/// Something that backward sends, and the share of its arithmetic that is done by then.
struct BackwardMessage {
  std::int64_t bytes = 0;
  double share = 0;
};

/// What a model sends in one step under DDP.
struct Traffic {
  std::vector<BackwardMessage> buckets;  ///< As they go over the wire, compression included.
  /// Two values per channel for each BatchNorm layer, which SyncBatchNorm exchanges in forward and
  /// again in backward. In backward's order.
  std::vector<BackwardMessage> norms;
  std::int64_t buffer_bytes = 0;
};

/// `config` is the one that a result stores; it gives the bucket size and the compression.
Traffic ddp_traffic(const ModelShape& shape, const Settings& config);

}  // namespace ddpbench
