#pragma once

#include <optional>
#include <vector>

#include "engine/optimizers/optimizer.hpp"

namespace ddpbench {

/// torch.optim.AdamW, with the config's settings. Its `momentum` is beta1.
class AdamW final : public Optimizer {
 public:
  AdamW(const std::vector<at::Tensor>& tensors, const Config& config);

 private:
  void update(at::TensorList gradients) override;
  void update_scaled(at::TensorList gradients, const at::Tensor& scale,
                     at::Tensor& overflow) override;
  void foreach_update(at::TensorList gradients);
  void fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                    const std::optional<at::Tensor>& overflow);

  OptimizerConfig config_;
  std::vector<at::Tensor> means_;
  std::vector<at::Tensor> squares_;
  // The updates that were not skipped. The fused kernel counts them on the device, per tensor.
  std::int64_t steps_ = 0;
  std::vector<at::Tensor> fused_steps_;
};

}  // namespace ddpbench
