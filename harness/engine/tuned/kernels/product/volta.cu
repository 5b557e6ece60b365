// The product for a V100, which has neither asynchronous copies nor Ampere's matrix instructions.

#include "engine/tuned/kernels/intrinsics/wmma.cuh"
#include "engine/tuned/kernels/product/tile.cuh"

namespace ddpbench {
namespace {

/// Rows in shared memory are padded, so that they begin in different banks.
constexpr int kOperandPitch = kSliceVec8s + 1;

int shared_bytes(int width) {
  return (kTileRows + width) * kOperandPitch * static_cast<int>(sizeof(uint4));
}

/// Each of the eight warps takes half the width of 16 rows, in both halves of the tile.
template <HalfType Type, int Width>
class VoltaProduct {
 public:
  __device__ explicit VoltaProduct(const ProductArguments& given) : given_(given), tile_(given) {}

  __device__ void run() {
    for (int slice = 0; slice < slices_of(given_); ++slice) {
      fetch(slice);
      multiply();
      if (ends_scaled_term(given_, slice)) rescale();
    }
    finish(0);
    finish(1);
    tile_.store_sums();
  }

 private:
  using Tile = ProductTile<Type, Width>;
  static constexpr int kHalfRows = kTileRows / 2;
  static constexpr int kHalfRounds = Tile::kRounds / 2;
  static constexpr int kWarpMatrices = Width / 32;
  static constexpr int kResultPitch = Width + 4;

  __device__ static int warp_row() { return thread() / 32 % 4 * 16; }
  __device__ static int warp_channel() { return thread() / 128 * (Width / 2); }
  __device__ static uint4* operand(int row, int vec8) {
    return dynamic_shared() + row * kOperandPitch + vec8;
  }
  __device__ static float* result(int row, int channel) {
    return shared_at<float>(0) + row * kResultPitch + channel;
  }

  /// All loads begin before the barrier, while slower warps still multiply.
  __device__ void fetch(int slice) {
    constexpr int kStep = kTileThreads / kSliceVec8s;
    uint4 held[(kTileRows + Width) / kStep];
    int count = 0;
    tile_.fetch_operands(
        slice, [&](int /*row*/, int /*vec8*/, const uint4* from) { held[count++] = *from; });
    __syncthreads();
    count = 0;
    tile_.fetch_operands(slice, [&](int row, int vec8, const uint4* /*from*/) {
      *operand(row, vec8) = held[count++];
    });
    __syncthreads();
  }

  __device__ void multiply() {
#pragma unroll
    for (int depth = 0; depth < kSliceVec8s; depth += 2) {
      const LeftMatrix<Type, ByRows> upper(operand(warp_row(), depth), kOperandPitch);
      const LeftMatrix<Type, ByRows> lower(operand(kHalfRows + warp_row(), depth), kOperandPitch);
#pragma unroll
      for (int n = 0; n < kWarpMatrices; ++n) {
        const RightMatrix<Type, ByColumns> right(
            operand(kTileRows + warp_channel() + 16 * n, depth), kOperandPitch);
        sums_[0][n].add(upper, right);
        sums_[1][n].add(lower, right);
      }
    }
  }

  __device__ void rescale() {
#pragma unroll
    for (int i = 0; i < 2 * kWarpMatrices; ++i) sums_[i % 2][i / 2].scale(given_.first_scale);
  }

  /// Half of the result fits where the operands were.
  __device__ void finish(int half) {
    uint4 addends[kHalfRounds] = {};
    unsigned gates[kHalfRounds];
#pragma unroll
    for (int i = 0; i < kHalfRounds; ++i) {
      const int at =
          given_.addend.values != nullptr ? tile_.addend_index(half * kHalfRounds + i) : -1;
      if (at >= 0) addends[i] = vectors(given_.addend.values)[at];
      gates[i] = tile_.gate(half * kHalfRounds + i);
    }
    __syncthreads();
#pragma unroll
    for (int n = 0; n < kWarpMatrices; ++n) {
      sums_[half][n].store(result(warp_row(), warp_channel() + 16 * n), kResultPitch);
    }
    const int channel = Tile::own_vec8() * kVec8;
    Vec8 bias;
#pragma unroll
    for (int i = 0; i < kVec8; ++i) bias[i] = bias_of(given_, tile_.first_channel() + channel + i);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kHalfRounds; ++i) {
      Vec8 value = load_floats(result(Tile::own_row(i), channel));
      value += bias;
      value += widen<Type>(addends[i]);
      tile_.finish(half * kHalfRounds + i, value, gates[i]);
    }
  }

  const ProductArguments& given_;
  Tile tile_;
  SumMatrix sums_[2][kWarpMatrices];
};

template <HalfType Type, int Width>
__global__ void __launch_bounds__(kTileThreads, Width == 64 ? kTileBlocks + 1 : kTileBlocks)
    fused_product_volta(const ProductArguments given) {
  follow_earlier_kernels();
  VoltaProduct<Type, Width>(given).run();
}

}  // namespace

void add_volta_plans(std::vector<ProductPlan>& plans, int width, GpuKind gpu) {
  if (shared_bytes(width) <= gpu.shared_bytes_each(kTileBlocks)) {
    plans.push_back({MatrixUnit::volta, width, 1});
  }
}

void launch_volta_product(const ProductArguments& arguments, const ProductPlan& plan) {
  with_type_and_width(arguments.shape.type, plan.width, [&](auto type, auto width) {
    launch(fused_product_volta<decltype(type)::value, decltype(width)::value>,
           tile_grid(arguments.shape, plan.width), kTileThreads, shared_bytes(plan.width),
           arguments);
  });
}

}  // namespace ddpbench
