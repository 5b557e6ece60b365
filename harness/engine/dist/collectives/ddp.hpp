#pragma once

#include <memory>
#include <vector>

#include "config/config.hpp"
#include "engine/dist/collectives/group.hpp"
#include "engine/timing/timeline.hpp"

namespace c10d {
class Reducer;
}

namespace ddpbench {

void broadcast_from_rank_0(const Group& group, const std::vector<at::Tensor>& tensors);

/// PyTorch's all-reduce and compression hooks, with each bucket on the timeline.
class GradientExchange {
 public:
  GradientExchange(const std::vector<at::Tensor>& parameters, const Config& config, Group& group,
                   Timeline& timeline);

  /// Averages a bucket over the ranks, in place and beside compute. Compute must have waited for a
  /// step's buckets before the `first` of the next.
  Group::Future start(const at::Tensor& gradients, bool first);

 private:
  Group& group_;
  Timeline& timeline_;
  std::optional<at::ScalarType> wire_type_;
  double delay_ms_per_value_ = 0;
  std::vector<at::Tensor> in_flight_;
};

/// The bytes at which DDP closes a step's first bucket, and each later one.
struct BucketLimits {
  explicit BucketLimits(std::optional<double> bucket_mib);
  std::int64_t first;
  std::int64_t later;
};

/// DistributedDataParallel with its defaults: PyTorch's reducer, driven as the Python class does.
class Ddp {
 public:
  /// Gives every rank rank 0's state. Parameters must have their final type and layout.
  Ddp(const std::vector<at::Tensor>& parameters, std::vector<at::Tensor> buffers,
      const Config& config, Group& group, Timeline& timeline);
  ~Ddp();
  Ddp(const Ddp&) = delete;
  Ddp& operator=(const Ddp&) = delete;

  /// Calls around each forward pass. With `reduce` false, as under `no_sync()`, the backward pass
  /// that follows only accumulates.
  void before_forward(bool reduce);
  void after_forward(bool reduce);

 private:
  Group& group_;
  Timeline& timeline_;
  std::vector<at::Tensor> buffers_;
  std::unique_ptr<c10d::Reducer> reducer_;
  bool broadcast_due_ = true;
};

}  // namespace ddpbench
