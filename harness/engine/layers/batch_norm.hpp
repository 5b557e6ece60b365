#pragma once

#include "engine/layers/layer.hpp"
#include "engine/layers/sync_batch_norm.hpp"

namespace ddpbench {

/// torch.nn.BatchNorm2d or BatchNorm3d, or SyncBatchNorm once `synchronize` has been called.
class BatchNorm : public Layer {
 public:
  explicit BatchNorm(std::int64_t channels);

  void synchronize(SyncContext context) { sync_ = context; }
  at::Tensor forward(const at::Tensor& input) override;

 private:
  BatchNormState state_;
  at::Tensor batches_tracked_;
  std::optional<SyncContext> sync_;
};

/// Turns every BatchNorm in `model` into SyncBatchNorm.
void convert_to_sync_batch_norm(torch::nn::Module& model, SyncContext context);

}  // namespace ddpbench
