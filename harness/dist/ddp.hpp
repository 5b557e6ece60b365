#pragma once

#include <memory>
#include <vector>

#include "config/config.hpp"
#include "dist/group.hpp"
#include "timing/timeline.hpp"

namespace c10d {
class Reducer;
}

namespace ddpbench {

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
