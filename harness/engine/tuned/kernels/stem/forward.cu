#include "engine/tuned/kernels/stem/window.cuh"
#include "engine/tuned/kernels/sums.cuh"

namespace ddpbench {
namespace {

constexpr int kPackThreads = 256;
constexpr int kResultPitch = kStemChannels + 4;

__device__ float image_value(const ImageView& images, std::int64_t at) {
  if (images.single_precision) return static_cast<const float*>(images.values)[at];
  const std::uint32_t bits = static_cast<const std::uint16_t*>(images.values)[at];
  return images.type == HalfType::fp16 ? widen_pair<HalfType::fp16>(bits).x
                                       : widen_pair<HalfType::bf16>(bits).x;
}

template <HalfType Type>
__global__ void pack_images(ImageView images, int side, void* packed) {
  follow_earlier_kernels();
  const int row = static_cast<int>(blockIdx.x * kPackThreads + threadIdx.x);
  if (row >= images.count * images.side * images.side) return;
  const PixelPlace at = place_of(row, images.side);
  const auto colour = [&](int channel) {
    return image_value(images, at.image * images.image_stride + channel * images.channel_stride +
                                   at.y * images.row_stride + at.x * images.column_stride);
  };
  static_cast<uint2*>(
      packed)[(at.image * side + at.y + kImageBorder) * side + at.x + kImageBorder] = {
      round_pair<Type>(colour(0), colour(1)), round_pair<Type>(colour(2), 0)};
}

/// Each of the four warps keeps the weights of 16 channels in its registers.
template <HalfType Type>
class StemForward {
 public:
  __device__ explicit StemForward(const void* weight) {
    constexpr int kPitch = kStemDepth / kVec8;
#pragma unroll
    for (int i = 0; i < 2 * kStemRows; ++i) {
      weights_[i] = {vectors(weight) + warp_channel() * kPitch + 2 * i, kPitch};
    }
  }

  __device__ void run(Pixels shape, const void* packed, void* y, double* moments) {
    const StemTiles tiles(shape);
    const int step = static_cast<int>(gridDim.x);
    // From the last images to the first, where the pool begins.
    int tile = tiles.count - 1 - static_cast<int>(blockIdx.x);
    window_.load(packed, tiles, tiles.place(tile));
    for (; tile >= 0; tile -= step) {
      window_.store(dynamic_shared());
      __syncthreads();
      if (tile >= step) window_.load(packed, tiles, tiles.place(tile - step));
      multiply();
      __syncthreads();
      finish(shape.side, tiles.place(tile), y);
    }
    moments_.store(moments, moments + kStemChannels, [] { __syncthreads(); });
  }

 private:
  __device__ static int warp_channel() { return thread() / 32 * 16; }
  __device__ static float* result(int pixel, int channel) {
    return reinterpret_cast<float*>(dynamic_shared() + kWindowVec8s) + pixel * kResultPitch +
           channel;
  }

  __device__ void multiply() const {
    SumMatrix sums[kStemTileRows];
#pragma unroll
    for (int row = 0; row < kWindowRows; ++row) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const LeftMatrix<Type, ByRows> patches(patches_in(dynamic_shared(), row, half),
                                               kWindowPitch);
        for_each_use(row, [&](int filter, int output) {
          sums[output].add(patches, weights_[2 * filter + half]);
        });
      }
      for_each_use(row, [&](int filter, int output) {
        if (filter < kStemRows - 1) return;
        sums[output].store(result(output * kStemTileColumns, warp_channel()), kResultPitch);
      });
    }
  }

  __device__ void finish(int side, PixelPlace at, void* y) {
    const int column = thread() / kStemVec8s;
    const int vec8 = thread() % kStemVec8s;
    if (at.x + column >= side) return;
    uint4* out =
        vectors(y) + (((at.image * side + at.y) * side + at.x + column) * kStemVec8s + vec8);
#pragma unroll
    for (int row = 0; row < kStemTileRows; ++row) {
      if (at.y + row >= side) break;
      const uint4 rounded =
          narrow<Type>(load_floats(result(row * kStemTileColumns + column, vec8 * kVec8)));
      out[row * side * kStemVec8s] = rounded;
      moments_.add(0, widen<Type>(rounded));
    }
  }

  RightMatrix<Type, ByColumns> weights_[2 * kStemRows];
  Window<kGroupThreads> window_;
  Moments<kStemVec8s, 1> moments_;
};

template <HalfType Type>
__global__ void __launch_bounds__(kGroupThreads, kAmpereMatrices ? 3 : 2)
    stem_convolution(Pixels shape, const void* packed, const void* weight, void* y,
                     double* moments) {
  follow_earlier_kernels();
  StemForward<Type>(weight).run(shape, packed, y, moments);
}

}  // namespace

int packed_side(int image_side) {
  return StemTiles({HalfType::fp16, 0, kStemChannels, halved(image_side)}).packed_side();
}

void launch_pack_images(const ImageView& images, HalfType type, void* packed) {
  const int side = packed_side(images.side);
  check_size(std::int64_t{images.count} * side * side);
  const int blocks =
      divide_up(std::int64_t{images.count} * images.side * images.side, kPackThreads);
  with_type(type, [&](auto constant) {
    launch(pack_images<decltype(constant)::value>, dim3(blocks), kPackThreads, 0, images, side,
           packed);
  });
}

void launch_stem(Pixels shape, const void* packed, const void* weight, void* y, double* moments) {
  check_shape(shape);
  constexpr int kBytes =
      kWindowVec8s * sizeof(uint4) + kStemTilePixels * kResultPitch * sizeof(float);
  // Whole waves, whether two or three blocks fit a multiprocessor.
  const int blocks = std::min(StemTiles(shape).count, 6 * multiprocessors());
  with_type(shape.type, [&](auto type) {
    launch(stem_convolution<decltype(type)::value>, dim3(blocks), kGroupThreads, kBytes, shape,
           packed, weight, y, moments);
  });
}

}  // namespace ddpbench
