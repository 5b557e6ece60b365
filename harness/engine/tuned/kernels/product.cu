// A matrix product for pointwise convolutions whose time goes to memory. What counts is the end:
// bias, residual, ReLU and mask are applied before the result leaves the chip.

#include "engine/tuned/kernels/vec8.cuh"

namespace ddpbench {
namespace {

constexpr int kProductThreads = 256;
constexpr int kTileRows = 128;
constexpr int kSliceVec8s = kProductMultiple / kVec8;
constexpr int kStages = 3;

/// A block computes 128 rows of `Width` channels. Its eight warps take 32 rows by half the width.
/// Slices of the operands, 64 deep, go round three stages of shared memory, and the addend follows
/// the last slice as if it were one more.
template <HalfType Type, int Width>
class ProductTile {
 public:
  static constexpr int kStageVec8s = (kTileRows + Width) * kSliceVec8s;

  __device__ explicit ProductTile(const ProductArguments& given)
      : given_(given),
        first_slices_(given.first.depth / kProductMultiple),
        slices_(first_slices_ + given.second.depth / kProductMultiple) {
    // From the last rows to the first, which the next convolution then finds in the L2 cache.
    const int block = static_cast<int>(gridDim.x - 1 - blockIdx.x);
    const int tiles_across = given.shape.channels / Width;
    first_row_ = block / tiles_across * kTileRows;
    first_channel_ = block % tiles_across * Width;
  }

  __device__ void run() {
    fetch(0);
    fetch(1);
    unsigned gates[kOutRounds];
#pragma unroll
    for (int i = 0; i < kOutRounds; ++i) {
      gates[i] = given_.gate != nullptr ? given_.gate[out_index(clamped(out_row(i)))] : 0xff;
    }
    for (int slice = 0; slice < slices_; ++slice) {
      await_copies<1>();
      __syncthreads();
      fetch(slice + 2);
      multiply(stage(slice));
      if (slice + 1 == first_slices_ && given_.first_scale != 1) rescale();
    }
    stage_result();
    await_copies<0>();
    __syncthreads();
    finish(gates);
  }

 private:
  static constexpr int kAcross = Width / kVec8;
  static constexpr int kOutStep = kProductThreads / kAcross;
  static constexpr int kOutRounds = kTileRows / kOutStep;
  static constexpr int kWarpVec8s = kAcross / 2;

  __device__ static int thread() { return static_cast<int>(threadIdx.x); }
  __device__ static int lane() { return thread() % 32; }
  __device__ static int warp_row() { return thread() / 32 % 4 * 32; }
  __device__ static int warp_vec8() { return thread() / 128 * kWarpVec8s; }
  __device__ static uint4* stage(int slice) {
    return dynamic_shared() + slice % kStages * kStageVec8s;
  }
  /// Eight rows put the same vec8 into eight different groups of banks.
  __device__ static int swizzled(int row, int vec8, int across) {
    return row * across + (vec8 ^ (row & 7));
  }
  __device__ static int out_row(int round) { return thread() / kAcross + round * kOutStep; }
  __device__ static int out_slot(int round) {
    return swizzled(out_row(round), thread() % kAcross, kAcross);
  }
  __device__ int clamped(int row) const { return min(first_row_ + row, given_.shape.rows - 1); }
  __device__ int out_index(int row) const {
    return row * (given_.shape.channels / kVec8) + first_channel_ / kVec8 + thread() % kAcross;
  }

  __device__ void fetch_operands(int slice) {
    const bool first = slice < first_slices_;
    const int across = (first ? given_.first.depth : given_.second.depth) / kVec8;
    const int vec8 = thread() % kSliceVec8s;
    const int offset = (first ? slice : slice - first_slices_) * kSliceVec8s + vec8;
    const uint4* left = vectors(first ? given_.first.left : given_.second.left) + offset;
    const uint4* right = vectors(first ? given_.first.right : given_.second.right) + offset;
    constexpr int kStep = kProductThreads / kSliceVec8s;
    const int own = thread() / kSliceVec8s;
    uint4* to = stage(slice) + swizzled(own, vec8, kSliceVec8s);
#pragma unroll
    for (int row = 0; row < kTileRows; row += kStep) {
      start_copy(to + row * kSliceVec8s, left + clamped(own + row) * across);
    }
#pragma unroll
    for (int row = 0; row < Width; row += kStep) {
      start_copy(to + (kTileRows + row) * kSliceVec8s,
                 right + (first_channel_ + own + row) * across);
    }
  }

  __device__ void fetch_addend() {
#pragma unroll
    for (int i = 0; i < kOutRounds; ++i) {
      const int row = addend_row(given_.addend, clamped(out_row(i)), given_.shape.side);
      start_copy(stage(slices_) + out_slot(i),
                 vectors(given_.addend.values) + out_index(max(row, 0)), row >= 0);
    }
  }

  __device__ void fetch(int slice) {
    if (slice < slices_) fetch_operands(slice);
    if (slice == slices_ && given_.addend.values != nullptr) fetch_addend();
    end_copy_group();
  }

  __device__ void multiply(const uint4* slice) {
    const int left_row = warp_row() + lane() % 16;
    const int right_row = kTileRows + warp_vec8() * kVec8 + lane() % 8 + lane() / 16 * 8;
#pragma unroll
    for (int depth = 0; depth < kSliceVec8s; depth += 2) {
      const uint4* left_rows = slice + swizzled(left_row, depth + lane() / 16, kSliceVec8s);
      const uint4* right_rows = slice + swizzled(right_row, depth + lane() / 8 % 2, kSliceVec8s);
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

  __device__ static void add_bias(float2& sum, const float* bias, int channel) {
    if (bias == nullptr) return;
    const float2 pair = *reinterpret_cast<const float2*>(bias + channel);
    sum = {sum.x + pair.x, sum.y + pair.y};
  }

  /// A thread holds pairs of channels, and wants vectors. Threads exchange them through the unused
  /// stage.
  __device__ void stage_result() {
    auto* pairs = reinterpret_cast<std::uint32_t*>(stage(slices_ + 1)) + lane() % 4;
#pragma unroll
    for (int n = 0; n < kWarpVec8s; ++n) {
      const int channel = first_channel_ + (warp_vec8() + n) * kVec8 + lane() % 4 * 2;
      float2 bias = {0, 0};
      add_bias(bias, given_.first.bias, channel);
      add_bias(bias, given_.second.bias, channel);
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        const float4 sum = sums_[m][n];
        const int slot = swizzled(warp_row() + 16 * m + lane() / 4, warp_vec8() + n, kAcross);
        pairs[4 * slot] = round_pair<Type>(sum.x + bias.x, sum.y + bias.y);
        pairs[4 * (slot + 8 * kAcross)] = round_pair<Type>(sum.z + bias.x, sum.w + bias.y);
      }
    }
  }

  __device__ void finish(const unsigned (&gates)[kOutRounds]) {
    Vec8 total;
#pragma unroll
    for (int i = 0; i < kOutRounds; ++i) {
      const int row = first_row_ + out_row(i);
      if (row >= given_.shape.rows) break;
      Vec8 value = widen<Type>(stage(slices_ + 1)[out_slot(i)]);
      if (given_.addend.values != nullptr) value += widen<Type>(stage(slices_)[out_slot(i)]);
      if (given_.relu_mask != nullptr) given_.relu_mask[out_index(row)] = apply_relu(value);
      if (given_.gate != nullptr) apply_mask(value, gates[i]);
      const uint4 rounded = narrow<Type>(value);
      vectors(given_.out)[out_index(row)] = rounded;
      if (given_.out_sums != nullptr) total += widen<Type>(rounded);
    }
    if (given_.out_sums != nullptr) store_sums(total);
  }

  __device__ void store_sums(const Vec8& own) {
    auto* table = reinterpret_cast<float4*>(stage(slices_ + 2));
    table[2 * thread()] = {own[0], own[1], own[2], own[3]};
    table[2 * thread() + 1] = {own[4], own[5], own[6], own[7]};
    __syncthreads();
    if (thread() >= Width) return;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kOutStep; ++i) sum += reinterpret_cast<float*>(table)[i * Width + thread()];
    atomicAdd(&given_.out_sums[first_channel_ + thread()], double{sum});
  }

  const ProductArguments& given_;
  int first_slices_;
  int slices_;
  int first_row_;
  int first_channel_;
  float4 sums_[2][kWarpVec8s] = {};
};

template <HalfType Type, int Width>
__global__ void __launch_bounds__(kProductThreads, 2) fused_product(const ProductArguments given) {
  follow_earlier_kernels();
  ProductTile<Type, Width>(given).run();
}

template <HalfType Type, int Width>
void launch_tiles(const ProductArguments& arguments) {
  const int tiles = divide_up(arguments.shape.rows, kTileRows) * (arguments.shape.channels / Width);
  constexpr int kBytes = kStages * ProductTile<Type, Width>::kStageVec8s * sizeof(uint4);
  launch(fused_product<Type, Width>, dim3(tiles), kProductThreads, kBytes, arguments);
}

}  // namespace

bool has_product_kernel() { return has_matrix_instructions(); }

void launch_product(const ProductArguments& arguments) {
  check_shape(arguments.shape, kProductMultiple);
  for (const int depth : {arguments.first.depth, arguments.second.depth}) {
    check_shape({arguments.shape.type, arguments.shape.rows, depth}, kProductMultiple);
  }
  with_type(arguments.shape.type, [&](auto type) {
    if (arguments.shape.channels % 128 == 0) {
      launch_tiles<decltype(type)::value, 128>(arguments);
    } else {
      launch_tiles<decltype(type)::value, 64>(arguments);
    }
  });
}

}  // namespace ddpbench
