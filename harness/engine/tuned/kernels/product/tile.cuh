#pragma once

#include "engine/tuned/kernels/product/units.cuh"

namespace ddpbench {

inline constexpr int kTileThreads = 256;
inline constexpr int kTileRows = 128;
/// While one block of a multiprocessor waits for memory, the other works.
inline constexpr int kTileBlocks = 2;

inline dim3 tile_grid(Pixels shape, int width) {
  return dim3(divide_up(shape.rows, kTileRows) * (shape.channels / width));
}

/// The 128 rows of `Width` channels that one block computes, and what happens to them after the
/// product. In each round, a thread finishes one vec8 of another row.
template <HalfType Type, int Width>
class ProductTile {
 public:
  static constexpr int kAcross = Width / kVec8;
  static constexpr int kRoundRows = kTileThreads / kAcross;
  static constexpr int kRounds = kTileRows / kRoundRows;

  __device__ explicit ProductTile(const ProductArguments& given) : given_(given) {
    // From the last rows to the first, which the next convolution then finds in the L2 cache.
    const int block = static_cast<int>(gridDim.x - 1 - blockIdx.x);
    const int tiles_across = given.shape.channels / Width;
    first_row_ = block / tiles_across * kTileRows;
    first_channel_ = block % tiles_across * Width;
  }

  __device__ int first_channel() const { return first_channel_; }
  __device__ static int own_row(int round) { return thread() / kAcross + round * kRoundRows; }
  __device__ static int own_vec8() { return thread() % kAcross; }

  /// Calls `copy(row, vec8, from)` for this thread's share. The right operand's rows come second.
  template <class Copy>
  __device__ void fetch_operands(int slice, Copy copy) const {
    constexpr int kStep = kTileThreads / kSliceVec8s;
    const OperandSlice from(given_, slice);
    const int own = thread() / kSliceVec8s;
    const int vec8 = thread() % kSliceVec8s;
#pragma unroll
    for (int row = 0; row < kTileRows; row += kStep) {
      copy(own + row, vec8, from.left + vec8 + clamped(own + row) * from.across);
    }
#pragma unroll
    for (int row = 0; row < Width; row += kStep) {
      copy(kTileRows + own + row, vec8,
           from.right + vec8 + (first_channel_ + own + row) * from.across);
    }
  }

  /// In the addend's vec8s, and negative where it has no value.
  __device__ int addend_index(int round) const {
    return index(addend_row(given_.addend, clamped(own_row(round)), given_.shape.side));
  }

  __device__ unsigned gate(int round) const {
    return given_.gate != nullptr ? given_.gate[index(clamped(own_row(round)))] : 0xff;
  }

  __device__ void finish(int round, Vec8 value, unsigned gate) {
    const int row = first_row_ + own_row(round);
    if (row >= given_.shape.rows) return;
    if (given_.relu_mask != nullptr) given_.relu_mask[index(row)] = apply_relu(value);
    if (given_.gate != nullptr) apply_mask(value, gate);
    const uint4 rounded = narrow<Type>(value);
    vectors(given_.out)[index(row)] = rounded;
    if (given_.out_sums != nullptr) total_ += widen<Type>(rounded);
  }

  /// Overwrites the first 8 KiB of shared memory.
  __device__ void store_sums() const {
    if (given_.out_sums == nullptr) return;
    auto* table = shared_at<float>(0);
    __syncthreads();
    store_floats(table + kVec8 * thread(), total_);
    __syncthreads();
    if (thread() >= Width) return;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kRoundRows; ++i) sum += table[i * Width + thread()];
    atomicAdd(&given_.out_sums[first_channel_ + thread()], double{sum});
  }

 private:
  __device__ int clamped(int row) const { return min(first_row_ + row, given_.shape.rows - 1); }
  __device__ int index(int row) const {
    return row * (given_.shape.channels / kVec8) + first_channel_ / kVec8 + own_vec8();
  }

  const ProductArguments& given_;
  int first_row_;
  int first_channel_;
  Vec8 total_;
};

}  // namespace ddpbench
