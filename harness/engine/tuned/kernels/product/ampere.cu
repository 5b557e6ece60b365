// The product for an A100 or A40, with asynchronous copies.

#include "engine/tuned/kernels/product/tile.cuh"

namespace ddpbench {
namespace {

__host__ __device__ constexpr int stage_vec8s(int width) {
  return (kTileRows + width) * kSliceVec8s;
}

int shared_bytes(const ProductPlan& plan) {
  return plan.stages * stage_vec8s(plan.width) * static_cast<int>(sizeof(uint4));
}

/// The eight warps take 32 rows by half the width. Slices of the operands go round the stages of
/// shared memory, and the addend follows the last slice as if it were one more.
template <HalfType Type, int Width, int Stages>
class AmpereProduct {
 public:
  __device__ explicit AmpereProduct(const ProductArguments& given)
      : given_(given), tile_(given), slices_(slices_of(given)) {}

  __device__ void run() {
#pragma unroll
    for (int slice = 0; slice < Stages - 1; ++slice) fetch(slice);
    unsigned gates[Tile::kRounds];
#pragma unroll
    for (int i = 0; i < Tile::kRounds; ++i) gates[i] = tile_.gate(i);
    for (int slice = 0; slice < slices_; ++slice) {
      await_copies<Stages - 2>();
      __syncthreads();
      fetch(slice + Stages - 1);
      multiply(stage(slice));
      if (ends_scaled_term(given_, slice)) rescale();
    }
    if (Stages == 2) __syncthreads();  // The result takes the place of the last slice.
    stage_result();
    await_copies<0>();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Tile::kRounds; ++i) {
      Vec8 value = widen<Type>(stage(slices_ + 1)[own_slot(i)]);
      if (given_.addend.values != nullptr) value += widen<Type>(stage(slices_)[own_slot(i)]);
      tile_.finish(i, value, gates[i]);
    }
    tile_.store_sums();
  }

 private:
  using Tile = ProductTile<Type, Width>;
  static constexpr int kWarpVec8s = Tile::kAcross / 2;

  __device__ static int warp_row() { return thread() / 32 % 4 * 32; }
  __device__ static int warp_vec8() { return thread() / 128 * kWarpVec8s; }
  __device__ static uint4* stage(int slice) {
    return dynamic_shared() + slice % Stages * stage_vec8s(Width);
  }
  __device__ static int own_slot(int round) {
    return swizzled(Tile::own_row(round), Tile::own_vec8(), Tile::kAcross);
  }

  __device__ void fetch(int slice) {
    if (slice < slices_) {
      tile_.fetch_operands(slice, [&](int row, int vec8, const uint4* from) {
        start_copy(stage(slice) + swizzled(row, vec8), from);
      });
    }
    if (slice == slices_ && given_.addend.values != nullptr) {
#pragma unroll
      for (int i = 0; i < Tile::kRounds; ++i) {
        const int at = tile_.addend_index(i);
        start_copy(stage(slice) + own_slot(i), vectors(given_.addend.values) + max(at, 0), at >= 0);
      }
    }
    end_copy_group();
  }

  __device__ void multiply(const uint4* slice) {
    const int left_row = warp_row() + lane() % 16;
    const int right_row = kTileRows + warp_vec8() * kVec8 + lane() % 8 + lane() / 16 * 8;
#pragma unroll
    for (int depth = 0; depth < kSliceVec8s; depth += 2) {
      const uint4* left_rows = slice + swizzled(left_row, depth + lane() / 16);
      const uint4* right_rows = slice + swizzled(right_row, depth + lane() / 8 % 2);
      const uint4 left[2] = {load_matrices(left_rows), load_matrices(left_rows + 16 * kSliceVec8s)};
#pragma unroll
      for (int n = 0; n < kWarpVec8s; n += 2) {
        const uint4 right = load_matrices(right_rows + n * kVec8 * kSliceVec8s);
#pragma unroll
        for (int m = 0; m < 2; ++m) {
          multiply_add<Type>(sums_[m][n], left[m], {right.x, right.y});
          multiply_add<Type>(sums_[m][n + 1], left[m], {right.z, right.w});
        }
      }
    }
  }

  __device__ void rescale() {
    const float by = given_.first_scale;
#pragma unroll
    for (int i = 0; i < 2 * kWarpVec8s; ++i) {
      float4& sum = sums_[i % 2][i / 2];
      sum = {sum.x * by, sum.y * by, sum.z * by, sum.w * by};
    }
  }

  /// A thread holds pairs of channels, and wants vectors. Threads exchange them through a stage.
  __device__ void stage_result() {
    auto* pairs = reinterpret_cast<std::uint32_t*>(stage(slices_ + 1)) + lane() % 4;
#pragma unroll
    for (int n = 0; n < kWarpVec8s; ++n) {
      const int channel = tile_.first_channel() + (warp_vec8() + n) * kVec8 + lane() % 4 * 2;
      const float2 bias = {bias_of(given_, channel), bias_of(given_, channel + 1)};
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        const float4 sum = sums_[m][n];
        const int slot = swizzled(warp_row() + 16 * m + lane() / 4, warp_vec8() + n, Tile::kAcross);
        pairs[4 * slot] = round_pair<Type>(sum.x + bias.x, sum.y + bias.y);
        pairs[4 * (slot + 8 * Tile::kAcross)] = round_pair<Type>(sum.z + bias.x, sum.w + bias.y);
      }
    }
  }

  const ProductArguments& given_;
  Tile tile_;
  int slices_;
  float4 sums_[2][kWarpVec8s] = {};
};

template <HalfType Type, int Width, int Stages>
__global__ void __launch_bounds__(kTileThreads, kTileBlocks)
    fused_product_ampere(const ProductArguments given) {
  follow_earlier_kernels();
  AmpereProduct<Type, Width, Stages>(given).run();
}

}  // namespace

void add_ampere_plans(std::vector<ProductPlan>& plans, int width, GpuKind gpu) {
  for (const int stages : {3, 2}) {
    const ProductPlan plan = {MatrixUnit::ampere, width, stages};
    if (shared_bytes(plan) <= gpu.shared_bytes_each(kTileBlocks)) plans.push_back(plan);
  }
}

void launch_ampere_product(const ProductArguments& arguments, const ProductPlan& plan) {
  with_type_and_width(arguments.shape.type, plan.width, [&](auto type, auto width) {
    constexpr HalfType kType = decltype(type)::value;
    constexpr int kWidth = decltype(width)::value;
    launch(plan.stages == 3 ? fused_product_ampere<kType, kWidth, 3>
                            : fused_product_ampere<kType, kWidth, 2>,
           tile_grid(arguments.shape, kWidth), kTileThreads, shared_bytes(plan), arguments);
  });
}

}  // namespace ddpbench
