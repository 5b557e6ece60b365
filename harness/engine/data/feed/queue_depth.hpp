#pragma once

namespace ddpbench {

/// How many batches are prefetched on the host and on a GPU. They are few, so that prefetched
/// batches cannot hide a slow loader in a run of 100 steps.
inline constexpr int kHostBatches = 3;
inline constexpr int kDeviceBatches = 2;

}  // namespace ddpbench
