#pragma once

#include <cstdint>
#include <vector>

#include "support/setting.hpp"

namespace ddpbench {

/// Something that backward sends, and the share of its arithmetic that is done by then.
struct BackwardMessage {
  std::int64_t bytes = 0;
  double share = 0;
};

/// What a workload communicates under DDP, worked out from its architecture alone.
struct ModelShape {
  std::vector<BackwardMessage> buckets;  ///< As they go over the wire, compression included.
  /// Two values per channel for each BatchNorm layer, which SyncBatchNorm exchanges in forward and
  /// again in backward. In backward's order.
  std::vector<BackwardMessage> norms;
  std::int64_t buffer_bytes = 0;
};

/// Of the configuration that a result stores. Throws InputError for a workload that it does not
/// know, or a missing or damaged setting.
ModelShape model_shape(const Settings& config, std::int64_t classes);

}  // namespace ddpbench
