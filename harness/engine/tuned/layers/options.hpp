#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/tuned/kernels/product/gpu_kind.hpp"

namespace ddpbench {

struct FusedOptions {
  /// A bottleneck's last BatchNorm is folded into its convolution where a batch has this many
  /// pixels. Below, the passes saved take less time than the small kernels that folding adds.
  std::int64_t fold_from_pixels = 24'000;
  /// Hopper's 3 x 3 convolution takes as long for a narrow image as for one of 62 pixels.
  int convolve_from_side = 28;
  /// Use that GPU's kernels in place of this one's, to check them.
  std::optional<GpuKind> act_as;
  /// For SyncBatchNorm: adds a tensor up over that many ranks, in place.
  std::function<void(const at::Tensor&)> sum_over_ranks;
  int ranks = 1;
};

}  // namespace ddpbench
