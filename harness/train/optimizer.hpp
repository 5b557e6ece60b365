#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "config/config.hpp"

namespace ddpbench {

/// torch.optim.SGD, behind torch.amp.GradScaler when the loss is scaled.
class Optimizer {
 public:
  Optimizer(std::vector<at::Tensor> parameters, SgdConfig config, bool scale_loss);

  /// What backward should start from.
  at::Tensor scaled(const at::Tensor& loss) const;
  /// Unscales the gradients and updates the weights, or lowers the scale after an overflow.
  void step();
  void clear_gradients();

  /// A copy, on the device, of the count of skipped updates; undefined without loss scaling.
  at::Tensor skipped_updates() const;

 private:
  struct Scaler {
    at::Tensor scale;
    at::Tensor clean_steps;
    at::Tensor skipped;
  };

  void foreach_update(at::TensorList gradients);
  void fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                    const std::optional<at::Tensor>& overflow);

  std::vector<at::Tensor> parameters_;
  std::vector<at::Tensor> velocities_;
  SgdConfig config_;
  std::optional<Scaler> scaler_;
};

}  // namespace ddpbench
