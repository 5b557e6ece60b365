// The kernels around ResNet's first convolution.

#include "engine/tuned/kernels/strip.cuh"

namespace ddpbench {
namespace {

constexpr int kWindow = 9;

__device__ float image_value(const ImageView& images, std::int64_t at) {
  if (images.single_precision) return static_cast<const float*>(images.values)[at];
  const std::uint32_t bits = static_cast<const std::uint16_t*>(images.values)[at];
  return images.type == HalfType::fp16 ? widen_pair<HalfType::fp16>(bits).x
                                       : widen_pair<HalfType::bf16>(bits).x;
}

template <HalfType Type>
__global__ void pack_images(ImageView images, Pixels shape, void* out) {
  follow_earlier_kernels();
  const int row = static_cast<int>(blockIdx.x * kStripThreads + threadIdx.x);
  if (row >= shape.rows) return;
  const PixelPlace at = place_of(row, shape.side);
  const auto colour = [&](int channel) {
    return image_value(images, at.image * images.image_stride + channel * images.channel_stride +
                                   at.y * images.row_stride + at.x * images.column_stride);
  };
  static_cast<uint2*>(out)[row] = {round_pair<Type>(colour(0), colour(1)),
                                   round_pair<Type>(colour(2), 0)};
}

/// One byte per channel of a vec8.
__device__ unsigned byte_of(uint2 bytes, int i) {
  return (i < 4 ? bytes.x : bytes.y) >> (i % 4 * 8) & 0xff;
}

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

/// A thread takes the 2 x 2 pixels from a window's centre on. Four windows reach into them.
template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 2)
    unpool_norm_gradient(StripPlan plan, NormGradientArguments given, Pixels pooled,
                         PoolChoice choice, void* dx) {
  follow_earlier_kernels();
  const Strip strip(plan, pooled);
  Vec8 factors[4];
  strip.gradient_factors(given.norm, factors);
  const int side = given.shape.side;
  struct Quad {
    uint4 dy[4];
    uint2 places[4];
    uint4 x[4];
    int pixel[4];
  };
  const auto load = [&](int row) {
    const PixelPlace at = place_of(row, pooled.side);
    Quad quad = {};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (at.y + k / 2 < pooled.side && at.x + k % 2 < pooled.side) {
        const int window = strip.at(row + k / 2 * pooled.side + k % 2);
        quad.dy[k] = vectors(given.dy)[window];
        quad.places[k] = reinterpret_cast<const uint2*>(choice.window)[window];
      }
      const int y = 2 * at.y + k / 2;
      const int x = 2 * at.x + k % 2;
      quad.pixel[k] = y < side && x < side ? strip.at((at.image * side + y) * side + x) : -1;
      if (quad.pixel[k] >= 0) quad.x[k] = vectors(given.x)[quad.pixel[k]];
    }
    return quad;
  };
  strip.walk<1>(load, [&](int /*row*/, const Quad& quad) {
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      if (quad.pixel[pixel] < 0) continue;
      Vec8 dy;
#pragma unroll
      for (int window = 0; window < 4; ++window) {
        const int y = 1 + pixel / 2 - 2 * (window / 2);
        const int x = 1 + pixel % 2 - 2 * (window % 2);
        if (y < 0 || x < 0) continue;
        const Vec8 offered = widen<Type>(quad.dy[window]);
#pragma unroll
        for (int i = 0; i < kVec8; ++i) {
          if (byte_of(quad.places[window], i) == static_cast<unsigned>(3 * y + x))
            dy[i] += offered[i];
        }
      }
      vectors(dx)[quad.pixel[pixel]] = narrow<Type>(
          affine(dy, factors[0], affine(widen<Type>(quad.x[pixel]), factors[2], factors[3])));
    }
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

void launch_pack_images(const ImageView& images, Pixels shape, void* out) {
  check_shape({shape.type, shape.rows, kVec8});
  with_type(shape.type, [&](auto type) {
    launch(pack_images<decltype(type)::value>, dim3(divide_up(shape.rows, kStripThreads)),
           kStripThreads, 0, images, shape, out);
  });
}

void launch_normalize_pool(const NormalizeArguments& arguments, PoolChoice choice) {
  const Pixels pooled = pooled_shape(arguments.shape);
  const StripPlan plan = plan_strips(pooled, StripWork::map, /*backwards=*/false);
  with_type(pooled.type, [&](auto type) {
    launch_strips(norm_relu_pool<decltype(type)::value>, plan, arguments, pooled, choice);
  });
}

void launch_unpool_gradient(const NormGradientArguments& arguments, PoolChoice choice, void* dx) {
  const Pixels pooled = pooled_shape(arguments.shape);
  const StripPlan plan = plan_strips(pooled, StripWork::map, /*backwards=*/false);
  with_type(pooled.type, [&](auto type) {
    launch_strips(unpool_norm_gradient<decltype(type)::value>, plan, arguments, pooled, choice, dx);
  });
}

}  // namespace ddpbench
