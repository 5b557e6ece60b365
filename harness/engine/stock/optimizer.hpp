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
  virtual ~Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  /// Makes the rate follow the schedule of these epochs; without this it is constant.
  void plan(const EpochConfig& epochs, std::int64_t steps_per_epoch);
  /// Of the latest update.
  double rate() const { return rate_; }

  /// What backward should start from.
  virtual at::Tensor scaled(const at::Tensor& loss) const;
  /// Unscales the gradients and updates the weights, or lowers the scale after an overflow.
  virtual void step();
  void clear_gradients();

  /// A copy, on the device, of the count of skipped updates; undefined without loss scaling.
  at::Tensor skipped_updates() const;

 protected:
  /// Counts an update, and returns its rate.
  double begin_update() { return rate_ = rate_of(updates_++); }
  std::int64_t planned_updates() const { return epochs_.count * steps_per_epoch_; }
  /// Of the next update.
  std::int64_t place_in_epoch() const { return updates_ % steps_per_epoch_; }

 private:
  struct Scaler {
    at::Tensor scale;
    at::Tensor clean_steps;
    at::Tensor skipped;
  };

  /// `update` counts from 0.
  virtual double rate_of(std::int64_t update) const;
  void foreach_update(at::TensorList gradients);
  void fused_update(at::TensorList gradients, const std::optional<at::Tensor>& scale,
                    const std::optional<at::Tensor>& overflow);

  std::vector<at::Tensor> parameters_;
  std::vector<at::Tensor> velocities_;
  SgdConfig config_;
  std::optional<Scaler> scaler_;
  EpochConfig epochs_{.schedule = LrSchedule::constant};
  std::int64_t steps_per_epoch_ = 1;
  std::int64_t updates_ = 0;
  double rate_ = 0;
};

}  // namespace ddpbench
