#include "engine/optimizers/sgd.hpp"

#include <ATen/ATen.h>

namespace ddpbench {

Sgd::Sgd(const std::vector<at::Tensor>& tensors, const Config& config)
    : Optimizer(tensors, config.optimizer.lr, /*scale_loss=*/config.precision == Precision::fp16),
      config_(config.optimizer) {
  if (config_.momentum == 0) return;
  // Zero velocity gives the same first update as PyTorch's copy of the gradient, and stays valid
  // when that update is skipped.
  for (const at::Tensor& tensor : tensors) velocities_.push_back(at::zeros_like(tensor));
}

void Sgd::update(at::TensorList gradients) {
  return config_.fused ? fused_update(gradients, {}, {}) : foreach_update(gradients);
}

void Sgd::update_scaled(at::TensorList gradients, const at::Tensor& scale, at::Tensor& overflow) {
  if (!config_.fused) return Optimizer::update_scaled(gradients, scale, overflow);
  // The fused kernel unscales, and skips, on the device.
  at::_amp_foreach_non_finite_check_and_unscale_(gradients, overflow, at::ones_like(overflow));
  fused_update(gradients, scale, overflow);
}

void Sgd::foreach_update(at::TensorList gradients) {
  std::vector<at::Tensor> direction = gradients.vec();
  if (config_.weight_decay != 0) {
    direction = at::_foreach_add(gradients, parameters(), config_.weight_decay);
  }
  if (config_.momentum != 0) {
    at::_foreach_mul_(velocities_, config_.momentum);
    at::_foreach_add_(velocities_, direction, 1);
    direction = velocities_;
  }
  at::_foreach_add_(parameters(), direction, -rate());
}

void Sgd::fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                       const std::optional<at::Tensor>& overflow) {
  at::_fused_sgd_(parameters(), gradients, velocities_, config_.weight_decay, config_.momentum,
                  rate(), /*dampening=*/0, /*nesterov=*/false, /*maximize=*/false,
                  /*is_first_step=*/false, scale, overflow);
}

}  // namespace ddpbench
