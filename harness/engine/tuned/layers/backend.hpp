#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace ddpbench {

using Work = std::function<void()>;

/// What the fused layers need of a GPU besides their kernels and ATen's operators.
class FusedBackend {
 public:
  virtual ~FusedBackend() = default;

  /// Queues `work` on a second stream, behind all that the current one holds. What it captures
  /// stays alive until `join`, so it must capture every tensor that it reads.
  virtual void aside(Work work) = 0;
  /// Makes the current stream wait for the second.
  virtual void join() = 0;

  /// Runs one of several ways to do a task. The first time, it may try them all, and then calls
  /// `undo`. Without a trial it takes the first.
  virtual void run_fastest(const std::string& task, const std::vector<Work>& ways,
                           const Work& undo) = 0;

  /// out = left' right, for two tall 16-bit matrices, in fp32.
  virtual void sum_outer_products(const at::Tensor& left, const at::Tensor& right,
                                  at::Tensor out) = 0;
};

/// With `autotune`, it tries the ways to do each new task.
std::unique_ptr<FusedBackend> make_cuda_backend(bool autotune);

}  // namespace ddpbench
