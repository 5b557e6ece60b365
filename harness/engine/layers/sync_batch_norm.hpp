#pragma once

#include <ATen/core/Tensor.h>

namespace ddpbench {

class Group;
class Timeline;

inline constexpr double kBatchNormMomentum = 0.1;
inline constexpr double kBatchNormEpsilon = 1e-5;

struct BatchNormState {
  at::Tensor weight;
  at::Tensor bias;
  at::Tensor running_mean;
  at::Tensor running_var;
};

struct SyncContext {
  Group* group;
  Timeline* timeline;
  bool host_waits = true;  ///< False in a CUDA graph, where PyTorch leaves the waits out too.
};

/// Batch normalisation over all ranks, at the cost that PyTorch's has: an all-gather and three host
/// synchronisations in forward, and an all-reduce in backward.
at::Tensor sync_batch_norm(const at::Tensor& input, const BatchNormState& state,
                           SyncContext context);

}  // namespace ddpbench
