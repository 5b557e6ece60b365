#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

#include "config/config.hpp"
#include "engine/data/feed/feed.hpp"
#include "engine/dist/collectives/group.hpp"
#include "engine/stock/optimizer.hpp"
#include "engine/timing/timeline.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {

/// Does one optimizer update after another.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Queues one update.
  virtual void step(Feed& feed) = 0;

  virtual Workload& model() const = 0;
  virtual const Optimizer& optimizer() const = 0;
  /// Of the latest step, on the device: the mean loss, and the logits of its last forward pass.
  virtual at::Tensor loss() const = 0;
  virtual at::Tensor logits() const = 0;
  /// Memory that a step uses without asking the allocator, which therefore does not count it.
  virtual double replayed_mib() const { return 0; }
};

/// The next batch, which the current stream has waited for. `delay_ms` is a planted delay.
Batch take_batch(Feed& feed, Timeline& timeline, double delay_ms);

/// The config's workload with its first weights, on the device and in its type and layout.
std::shared_ptr<Workload> make_model(const Config& config, std::int64_t classes,
                                     c10::Device device);

}  // namespace ddpbench
