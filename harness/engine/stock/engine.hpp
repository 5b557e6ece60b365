#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <stdexcept>

#include "config/config.hpp"
#include "engine/data/feed/feed.hpp"
#include "engine/dist/collectives/group.hpp"
#include "engine/optimizers/optimizer.hpp"
#include "engine/timing/timeline.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {

/// Does one optimizer update after another.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Queues one update.
  virtual void step(Feed& feed) = 0;

  virtual Model& model() const = 0;
  virtual Optimizer& optimizer() = 0;
  /// What validation uses: the model itself, or the optimizer's moving average of it.
  Model& evaluated_model();
  /// Of the latest step, on the device: the mean loss, and the logits of its last forward pass.
  virtual at::Tensor loss() const = 0;
  virtual at::Tensor logits() const = 0;
  /// Memory that a step uses without asking the allocator, which therefore does not count it.
  virtual double replayed_mib() const { return 0; }

  /// For `timers`: calls `listener` whenever the host has queued a phase.
  virtual void after_each_phase(const std::function<void(Activity)>& /*listener*/) {
    throw std::logic_error("this engine does not queue its phases one by one");
  }
  /// Turns any `metrics_every` into 1, so that a few steps are all alike.
  virtual void read_metrics_in_every_step() {}
};

/// The next batch, which the current stream has waited for. `delay_ms` is a planted delay.
Batch take_batch(Feed& feed, Timeline& timeline, double delay_ms);

/// The config's workload with its first weights, on the device and in its type and layout.
std::shared_ptr<Model> make_model(const Config& config, std::int64_t classes, c10::Device device);

}  // namespace ddpbench
