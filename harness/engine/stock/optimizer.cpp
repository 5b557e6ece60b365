#include "engine/stock/optimizer.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

namespace ddpbench {
namespace {

// GradScaler's defaults.
constexpr double kInitialScale = 65536;
constexpr double kGrowth = 2;
constexpr double kBackoff = 0.5;
constexpr std::int64_t kGrowthInterval = 2000;

}  // namespace

Optimizer::Optimizer(std::vector<at::Tensor> parameters, SgdConfig config, bool scale_loss)
    : parameters_(std::move(parameters)), config_(config) {
  // Zero velocity gives the same first update as PyTorch's copy of the gradient, and stays valid
  // when that update is skipped.
  if (config_.momentum != 0) {
    for (const at::Tensor& parameter : parameters_)
      velocities_.push_back(at::zeros_like(parameter));
  }
  if (scale_loss) {
    const auto options = at::device(parameters_.at(0).device()).dtype(at::kFloat);
    scaler_ = {at::full({}, kInitialScale, options), at::zeros({}, options.dtype(at::kInt)),
               at::zeros({}, options)};
  }
}

void Optimizer::plan(const EpochConfig& epochs, std::int64_t steps_per_epoch) {
  epochs_ = epochs;
  steps_per_epoch_ = steps_per_epoch;
}

double Optimizer::rate_of(std::int64_t update) const {
  const std::int64_t rise =
      std::llround(epochs_.lr_warmup_epochs * static_cast<double>(steps_per_epoch_));
  if (update < rise)
    return config_.lr * static_cast<double>(update + 1) / static_cast<double>(rise);
  if (epochs_.schedule == LrSchedule::constant || planned_updates() <= rise) return config_.lr;
  // The extra steps of a profile go on at the last rate.
  update = std::min(update, planned_updates() - 1);
  if (epochs_.schedule == LrSchedule::step) {
    const std::int64_t thirds = 3 * (update / steps_per_epoch_) / epochs_.count;
    return config_.lr * std::pow(0.1, thirds);
  }
  const double done =
      static_cast<double>(update - rise) / static_cast<double>(planned_updates() - rise);
  return config_.lr * (1 + std::cos(std::numbers::pi * done)) / 2;
}

at::Tensor Optimizer::scaled(const at::Tensor& loss) const {
  return scaler_ ? loss * scaler_->scale : loss;
}

void Optimizer::foreach_update(at::TensorList gradients) {
  std::vector<at::Tensor> direction = gradients.vec();
  if (config_.weight_decay != 0) {
    direction = at::_foreach_add(gradients, parameters_, config_.weight_decay);
  }
  if (config_.momentum != 0) {
    at::_foreach_mul_(velocities_, config_.momentum);
    at::_foreach_add_(velocities_, direction, 1);
    direction = velocities_;
  }
  at::_foreach_add_(parameters_, direction, -rate_);
}

void Optimizer::fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                             const std::optional<at::Tensor>& overflow) {
  at::_fused_sgd_(parameters_, gradients, velocities_, config_.weight_decay, config_.momentum,
                  rate_, /*dampening=*/0, /*nesterov=*/false, /*maximize=*/false,
                  /*is_first_step=*/false, scale, overflow);
}

void Optimizer::step() {
  const at::NoGradGuard no_grad;
  begin_update();
  std::vector<at::Tensor> gradients;
  gradients.reserve(parameters_.size());
  for (const at::Tensor& parameter : parameters_) gradients.push_back(parameter.grad());
  if (!scaler_) {
    return config_.fused ? fused_update(gradients, {}, {}) : foreach_update(gradients);
  }

  at::Tensor overflow = at::zeros_like(scaler_->scale);
  if (config_.fused) {
    // The fused kernel unscales, and skips, on the device.
    at::_amp_foreach_non_finite_check_and_unscale_(gradients, overflow, at::ones_like(overflow));
    fused_update(gradients, scaler_->scale, overflow);
  } else {
    const at::Tensor inverse = scaler_->scale.to(at::kDouble).reciprocal().to(at::kFloat);
    at::_amp_foreach_non_finite_check_and_unscale_(gradients, overflow, inverse);
    // As in PyTorch, the host waits here for the whole backward pass.
    if (overflow.item<float>() == 0) foreach_update(gradients);
  }
  at::_amp_update_scale_(scaler_->scale, scaler_->clean_steps, overflow, kGrowth, kBackoff,
                         kGrowthInterval);
  scaler_->skipped.add_(overflow);
}

void Optimizer::clear_gradients() {
  for (const at::Tensor& parameter : parameters_) parameter.mutable_grad().reset();
}

at::Tensor Optimizer::skipped_updates() const {
  return scaler_ ? scaler_->skipped.clone() : at::Tensor();
}

}  // namespace ddpbench
