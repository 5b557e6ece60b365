#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>

namespace ddpbench {

struct FusedOptions {
  /// A bottleneck's last BatchNorm is folded into its convolution where a batch has this many
  /// pixels. Below, the passes saved take less time than the small kernels that folding adds.
  std::int64_t fold_from_pixels = 24'000;
  /// Without it the layers run as they do on a V100, and nothing is folded.
  bool use_product_kernel = true;
  /// For SyncBatchNorm: adds a tensor up over that many ranks, in place.
  std::function<void(const at::Tensor&)> sum_over_ranks;
  int ranks = 1;
};

}  // namespace ddpbench
