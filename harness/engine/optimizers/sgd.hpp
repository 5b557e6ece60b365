#pragma once

#include <optional>
#include <vector>

#include "engine/optimizers/optimizer.hpp"

namespace ddpbench {

/// torch.optim.SGD, with the config's settings.
class Sgd final : public Optimizer {
 public:
  Sgd(const std::vector<at::Tensor>& tensors, const Config& config);

 private:
  void update(at::TensorList gradients) override;
  void update_scaled(at::TensorList gradients, const at::Tensor& scale,
                     at::Tensor& overflow) override;
  void foreach_update(at::TensorList gradients);
  void fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                    const std::optional<at::Tensor>& overflow);

  OptimizerConfig config_;
  std::vector<at::Tensor> velocities_;
};

}  // namespace ddpbench
