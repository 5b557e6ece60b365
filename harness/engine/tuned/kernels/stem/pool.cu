// The BatchNorm, ReLU and max pool behind ResNet's first convolution.

#include "engine/tuned/kernels/strip.cuh"

namespace ddpbench {
namespace {

constexpr int kWindow = 9;

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 2)
    norm_relu_pool(StripPlan plan, NormalizeArguments given, Pixels pooled, PoolChoice choice) {
  follow_earlier_kernels();
  const Strip strip(plan, pooled);
  const ChannelNorm own = strip.norm_and_update(given.norm);
  Vec8 factors[2];
  strip.spread({own.scale, own.shift}, factors);
  const int side = given.shape.side;
  struct Window {
    uint4 values[kWindow];
    unsigned inside;
  };
  const auto load = [&](int row) {
    const PixelPlace at = place_of(row, pooled.side);
    Window window = {};
#pragma unroll
    for (int k = 0; k < kWindow; ++k) {
      const int y = 2 * at.y + k / 3 - 1;
      const int x = 2 * at.x + k % 3 - 1;
      if (y < 0 || x < 0 || y >= side || x >= side) continue;
      window.values[k] = vectors(given.x)[strip.at((at.image * side + y) * side + x)];
      window.inside |= 1U << k;
    }
    return window;
  };
  strip.walk<1>(load, [&](int row, const Window& window) {
    Vec8 best;
    Vec8 chosen = widen<Type>(window.values[kWindow / 2]);
    unsigned places[kVec8];
#pragma unroll
    for (int i = 0; i < kVec8; ++i) best[i] = -INFINITY, places[i] = kWindow / 2;
#pragma unroll
    for (int k = 0; k < kWindow; ++k) {
      if ((window.inside & (1U << k)) == 0) continue;
      const Vec8 x = widen<Type>(window.values[k]);
#pragma unroll
      for (int i = 0; i < kVec8; ++i) {
        const float value = x[i] * factors[0][i];
        if (value > best[i]) best[i] = value, chosen[i] = x[i], places[i] = k;
      }
    }
    Vec8 out = affine(chosen, factors[0], factors[1]);
    const int at = strip.at(row);
    given.mask[at] = apply_relu(out);
    vectors(given.out)[at] = narrow<Type>(out);
    vectors(choice.x)[at] = narrow<Type>(chosen);
    reinterpret_cast<uint2*>(choice.window)[at] = {
        places[0] | places[1] << 8 | places[2] << 16 | places[3] << 24,
        places[4] | places[5] << 8 | places[6] << 16 | places[7] << 24};
  });
}

Pixels pooled_shape(Pixels shape) {
  check_shape(shape);
  const int images = shape.rows / (shape.side * shape.side);
  shape.side = halved(shape.side);
  shape.rows = images * shape.side * shape.side;
  return shape;
}

}  // namespace

void launch_normalize_pool(const NormalizeArguments& arguments, PoolChoice choice) {
  const Pixels pooled = pooled_shape(arguments.shape);
  const StripPlan plan = plan_strips(pooled, StripWork::map, /*backwards=*/false);
  with_type(pooled.type, [&](auto type) {
    launch_strips(norm_relu_pool<decltype(type)::value>, plan, arguments, pooled, choice);
  });
}

}  // namespace ddpbench
