#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

namespace ddpbench {

/// What the fused layers need of a GPU besides their kernels and ATen's operators.
class FusedBackend {
 public:
  virtual ~FusedBackend() = default;

  /// Queues `work` on a second stream, behind all that the current one holds. What it captures
  /// stays alive until `join`, so it must capture every tensor that it reads.
  virtual void aside(std::function<void()> work) = 0;
  /// Makes the current stream wait for the second.
  virtual void join() = 0;

  /// out = left' right, for two tall 16-bit matrices, in fp32.
  virtual void sum_outer_products(const at::Tensor& left, const at::Tensor& right,
                                  at::Tensor out) = 0;
};

/// With `autotune`, it times the ways to split each new shape of product.
std::unique_ptr<FusedBackend> make_cuda_backend(bool autotune);

}  // namespace ddpbench
