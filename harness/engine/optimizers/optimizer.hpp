#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "config/config.hpp"

namespace ddpbench {

class Group;
class Model;

/// What all optimizers share: the schedule of the learning rate, and torch.amp.GradScaler. A
/// subclass supplies `update`.
class Optimizer {
 public:
  Optimizer(std::vector<at::Tensor> tensors, double lr, bool scale_loss);
  virtual ~Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  /// Makes the rate follow the schedule of these epochs; without this it is constant.
  void plan(const EpochConfig& epochs, std::int64_t steps_per_epoch);
  /// The learning rate of the latest update.
  double rate() const { return rate_; }

  /// What backward should start from.
  virtual at::Tensor scaled(const at::Tensor& loss) const;
  /// Unscales the gradients and updates the weights, or lowers the scale after an overflow.
  void step();
  void clear_gradients();

  /// A copy, on the device, of the count of skipped updates; undefined without loss scaling.
  at::Tensor skipped_updates() const;

  /// For a recipe that derives weights from training samples, before the first step.
  virtual void calibrate(const at::Tensor& /*samples*/, const Group* /*group*/) {}
  /// The moving average of the model, if this keeps one. Validation then uses it.
  virtual Model* averaged_model() const { return nullptr; }

 protected:
  const std::vector<at::Tensor>& parameters() const { return parameters_; }
  std::int64_t planned_updates() const { return epochs_.count * steps_per_epoch_; }
  /// Of the current update, from 0.
  std::int64_t place_in_epoch() const { return (updates_ - 1) % steps_per_epoch_; }

  /// Changes parameters() by their gradients, at rate().
  virtual void update(at::TensorList gradients) = 0;
  /// The same for gradients that are still multiplied by `scale`. If one is not finite, it sets
  /// `overflow` and leaves the parameters alone.
  virtual void update_scaled(at::TensorList gradients, const at::Tensor& scale,
                             at::Tensor& overflow);

 private:
  struct Scaler {
    at::Tensor scale;
    at::Tensor clean_steps;
    at::Tensor skipped;
  };

  /// `number` counts the updates from 0.
  virtual double rate_of(std::int64_t number) const;

  std::vector<at::Tensor> parameters_;
  double lr_;
  std::optional<Scaler> scaler_;
  EpochConfig epochs_{.schedule = LrSchedule::constant};
  std::int64_t steps_per_epoch_ = 1;
  std::int64_t updates_ = 0;
  double rate_ = 0;
};

}  // namespace ddpbench
