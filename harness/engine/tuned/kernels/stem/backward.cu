// From the pool's gradient to that of the first convolution's weights. The gradient between them is
// the largest tensor of the network, and exists only tile by tile in shared memory.

#include "engine/tuned/kernels/channel.cuh"
#include "engine/tuned/kernels/stem/window.cuh"

namespace ddpbench {
namespace {

constexpr int kGradientThreads = 256;
/// Padded, so that pixels begin in different banks.
constexpr int kGradientPitch = kStemVec8s + 1;
constexpr int kGradientVec8s = kStemTilePixels * kGradientPitch;
constexpr int kFactors = 3;

/// Clears the values whose byte in `places`, which is below 16, is not `place`.
__device__ uint4 where_chosen(uint4 values, uint2 places, unsigned place) {
  // A byte keeps its top bit only if nothing is taken from it.
  const auto tops = [&](unsigned bytes) { return 0x80808080 - (bytes ^ place * 0x01010101); };
  const uint2 low = masks_from_tops(tops(places.x));
  const uint2 high = masks_from_tops(tops(places.y));
  return {values.x & low.x, values.y & low.y, values.z & high.x, values.w & high.y};
}

/// A warp takes 16 channels, and half of each row of the filter.
template <HalfType Type>
class StemBackward {
 public:
  __device__ StemBackward(const NormGradientArguments& given, PoolChoice choice)
      : given_(given), choice_(choice) {
    if (thread() >= kStemChannels) return;
    const ChannelNorm own = channel_norm(given.norm, thread(), kStemChannels);
    const ChannelGradient own_gradient =
        channel_gradient(given.norm, thread(), kStemChannels, own, blockIdx.x == 0);
    factors(0)[thread()] = own.scale;
    factors(1)[thread()] = own_gradient.slope;
    factors(2)[thread()] = own_gradient.constant(own);
  }

  __device__ void run(const void* packed, float* parts) {
    const StemTiles tiles(given_.shape);
    const int step = static_cast<int>(gridDim.x);
    unsigned round = 0;
    for (int tile = static_cast<int>(blockIdx.x); tile < tiles.count; tile += step) {
      const PixelPlace at = tiles.place(tile);
      // Slower warps may still read the window before.
      uint4* own_window = dynamic_shared() + round++ % 2 * kWindowVec8s;
      Window<kGradientThreads> window;
      window.load(packed, tiles, at);
      const Quad quad = load_quad(at);
      window.store(own_window);
      __syncthreads();
      unpool(quad);
      __syncthreads();
      multiply(own_window);
    }
    float* out = parts + (blockIdx.x * kStemChannels + warp_vec8() * kVec8) * kStemDepth;
#pragma unroll
    for (int row = 0; row < kStemRows; ++row) {
      sums_[row].store(out + 16 * (2 * row + warp_half()), kStemDepth);
    }
  }

 private:
  /// A thread takes the 2 x 2 pixels from a pool window's centre on. Four windows reach into them.
  struct Quad {
    uint4 dy[4];
    uint2 places[4];
    uint4 x[4];
    bool inside[4];
  };

  __device__ static int own_vec8() { return thread() % kStemVec8s; }
  __device__ static int own_y() { return thread() / kStemVec8s / (kStemTileColumns / 2) * 2; }
  __device__ static int own_x() { return thread() / kStemVec8s % (kStemTileColumns / 2) * 2; }
  __device__ static int warp_vec8() { return thread() / 32 % 4 * 2; }
  __device__ static int warp_half() { return thread() / 128; }
  __device__ static uint4* gradient(int y, int x, int vec8) {
    return dynamic_shared() + 2 * kWindowVec8s + (y * kStemTileColumns + x) * kGradientPitch + vec8;
  }
  /// dx = factors(0) dy + factors(1) x + factors(2)
  __device__ static float* factors(int which) {
    return reinterpret_cast<float*>(dynamic_shared() + 2 * kWindowVec8s + kGradientVec8s) +
           which * kStemChannels;
  }

  __device__ static int index(int side, int image, int y, int x) {
    return ((image * side + y) * side + x) * kStemVec8s + own_vec8();
  }

  __device__ Quad load_quad(PixelPlace tile) const {
    const int side = given_.shape.side;
    const int y = tile.y + own_y();
    const int x = tile.x + own_x();
    Quad quad = {};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (y / 2 + k / 2 < halved(side) && x / 2 + k % 2 < halved(side)) {
        const int window = index(halved(side), tile.image, y / 2 + k / 2, x / 2 + k % 2);
        quad.dy[k] = vectors(given_.dy)[window];
        quad.places[k] = reinterpret_cast<const uint2*>(choice_.window)[window];
      }
      quad.inside[k] = y + k / 2 < side && x + k % 2 < side;
      if (quad.inside[k])
        quad.x[k] = vectors(given_.x)[index(side, tile.image, y + k / 2, x + k % 2)];
    }
    return quad;
  }

  __device__ static void unpool(const Quad& quad) {
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      Vec8 dy;
#pragma unroll
      for (int window = 0; window < 4; ++window) {
        const int y = 1 + pixel / 2 - 2 * (window / 2);
        const int x = 1 + pixel % 2 - 2 * (window % 2);
        if (y >= 0 && x >= 0)
          dy += widen<Type>(where_chosen(quad.dy[window], quad.places[window], 3 * y + x));
      }
      const auto factor = [](int which) {
        return load_floats(factors(which) + own_vec8() * kVec8);
      };
      const Vec8 dx =
          affine(dy, factor(0), affine(widen<Type>(quad.x[pixel]), factor(1), factor(2)));
      *gradient(own_y() + pixel / 2, own_x() + pixel % 2, own_vec8()) =
          quad.inside[pixel] ? narrow<Type>(dx) : uint4{};
    }
  }

  __device__ void multiply(const uint4* window) {
    LeftMatrix<Type, ByColumns> lines[kStemTileRows];
#pragma unroll
    for (int row = 0; row < kWindowRows; ++row) {
      const RightMatrix<Type, ByRows> patches(patches_in(window, row, warp_half()), kWindowPitch);
      for_each_use(row, [&](int filter, int output) {
        if (filter == 0) lines[output] = {gradient(output, 0, warp_vec8()), kGradientPitch};
        sums_[filter].add(lines[output], patches);
      });
    }
  }

  const NormGradientArguments& given_;
  PoolChoice choice_;
  SumMatrix sums_[kStemRows];
};

template <HalfType Type>
__global__ void __launch_bounds__(kGradientThreads, 2)
    stem_convolution_gradient(const NormGradientArguments given, PoolChoice choice,
                              const void* packed, float* parts) {
  follow_earlier_kernels();
  StemBackward<Type>(given, choice).run(packed, parts);
}

}  // namespace

int stem_gradient_parts(Pixels shape) {
  return std::min(StemTiles(shape).count, 2 * multiprocessors());
}

void launch_stem_gradient(const NormGradientArguments& arguments, PoolChoice choice,
                          const void* packed, float* parts) {
  check_shape(arguments.shape);
  constexpr int kBytes = (2 * kWindowVec8s + kGradientVec8s) * sizeof(uint4) +
                         kFactors * kStemChannels * sizeof(float);
  with_type(arguments.shape.type, [&](auto type) {
    launch(stem_convolution_gradient<decltype(type)::value>,
           dim3(stem_gradient_parts(arguments.shape)), kGradientThreads, kBytes, arguments, choice,
           packed, parts);
  });
}

}  // namespace ddpbench
