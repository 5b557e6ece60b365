#include "engine/optimizers/adamw.hpp"

#include <ATen/ATen.h>

#include <cmath>

namespace ddpbench {
namespace {

// PyTorch's defaults.
constexpr double kBeta2 = 0.999;
constexpr double kAdamEpsilon = 1e-8;

}  // namespace

AdamW::AdamW(const std::vector<at::Tensor>& tensors, const Config& config)
    : Optimizer(tensors, config.optimizer.lr, /*scale_loss=*/config.precision == Precision::fp16),
      config_(config.optimizer) {
  for (const at::Tensor& tensor : tensors) {
    means_.push_back(at::zeros_like(tensor));
    squares_.push_back(at::zeros_like(tensor));
    if (config_.fused) fused_steps_.push_back(at::zeros({}, tensor.options().dtype(at::kFloat)));
  }
}

void AdamW::update(at::TensorList gradients) {
  return config_.fused ? fused_update(gradients, {}, {}) : foreach_update(gradients);
}

void AdamW::update_scaled(at::TensorList gradients, const at::Tensor& scale, at::Tensor& overflow) {
  if (!config_.fused) return Optimizer::update_scaled(gradients, scale, overflow);
  // The fused kernel unscales, and skips, on the device.
  at::_amp_foreach_non_finite_check_and_unscale_(gradients, overflow, at::ones_like(overflow));
  fused_update(gradients, scale, overflow);
  at::_foreach_sub_(fused_steps_, std::vector(fused_steps_.size(), overflow));
}

void AdamW::foreach_update(at::TensorList gradients) {
  const auto steps = static_cast<double>(++steps_);
  if (config_.weight_decay != 0) at::_foreach_mul_(parameters(), 1 - rate() * config_.weight_decay);
  at::_foreach_lerp_(means_, gradients, 1 - config_.momentum);
  at::_foreach_mul_(squares_, kBeta2);
  at::_foreach_addcmul_(squares_, gradients, gradients, 1 - kBeta2);
  const std::vector<at::Tensor> divisors = at::_foreach_sqrt(squares_);
  at::_foreach_div_(divisors, std::sqrt(1 - std::pow(kBeta2, steps)));
  at::_foreach_add_(divisors, kAdamEpsilon);
  at::_foreach_addcdiv_(parameters(), means_, divisors,
                        -rate() / (1 - std::pow(config_.momentum, steps)));
}

void AdamW::fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                         const std::optional<at::Tensor>& overflow) {
  at::_foreach_add_(fused_steps_, 1);
  at::_fused_adamw_(parameters(), gradients, means_, squares_, /*max_exp_avg_sqs=*/{}, fused_steps_,
                    rate(), config_.momentum, kBeta2, config_.weight_decay, kAdamEpsilon,
                    /*amsgrad=*/false, /*maximize=*/false, scale, overflow);
}

}  // namespace ddpbench
