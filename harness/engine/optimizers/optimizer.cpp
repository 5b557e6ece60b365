#include "engine/optimizers/optimizer.hpp"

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

Optimizer::Optimizer(std::vector<at::Tensor> tensors, double lr, bool scale_loss)
    : parameters_(std::move(tensors)), lr_(lr) {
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

double Optimizer::rate_of(std::int64_t number) const {
  const std::int64_t rise =
      std::llround(epochs_.lr_warmup_epochs * static_cast<double>(steps_per_epoch_));
  if (number < rise) return lr_ * static_cast<double>(number + 1) / static_cast<double>(rise);
  if (epochs_.schedule == LrSchedule::constant || planned_updates() <= rise) return lr_;
  // The extra steps of a profile go on at the last rate.
  number = std::min(number, planned_updates() - 1);
  if (epochs_.schedule == LrSchedule::step) {
    const std::int64_t thirds = 3 * (number / steps_per_epoch_) / epochs_.count;
    return lr_ * std::pow(0.1, thirds);
  }
  const double done =
      static_cast<double>(number - rise) / static_cast<double>(planned_updates() - rise);
  return lr_ * (1 + std::cos(std::numbers::pi * done)) / 2;
}

at::Tensor Optimizer::scaled(const at::Tensor& loss) const {
  return scaler_ ? loss * scaler_->scale : loss;
}

void Optimizer::update_scaled(at::TensorList gradients, const at::Tensor& scale,
                              at::Tensor& overflow) {
  const at::Tensor inverse = scale.to(at::kDouble).reciprocal().to(at::kFloat);
  at::_amp_foreach_non_finite_check_and_unscale_(gradients, overflow, inverse);
  // As in PyTorch, the host waits here for the whole backward pass.
  if (overflow.item<float>() == 0) update(gradients);
}

void Optimizer::step() {
  const at::NoGradGuard no_grad;
  rate_ = rate_of(updates_++);
  std::vector<at::Tensor> gradients;
  gradients.reserve(parameters_.size());
  for (const at::Tensor& parameter : parameters_) gradients.push_back(parameter.grad());
  if (!scaler_) return update(gradients);

  at::Tensor overflow = at::zeros_like(scaler_->scale);
  update_scaled(gradients, scaler_->scale, overflow);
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
