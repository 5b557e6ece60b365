#pragma once

namespace ddpbench {

/// Batches that the loader fills ahead, and that wait on a GPU. Few, so that a run of 100 steps
/// cannot live off its queue.
inline constexpr int kHostBatches = 3;
inline constexpr int kDeviceBatches = 2;

}  // namespace ddpbench
