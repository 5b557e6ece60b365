#pragma once

#include <algorithm>

#include "engine/tuned/kernels/intrinsics/wmma.cuh"
#include "engine/tuned/kernels/vec8.cuh"

// The first convolution works on tiles of 8 x 16 outputs. Two packed pixels are one vec8, and the
// stride is 2, so the patches of neighbouring outputs begin one vec8 apart. The rows of a matrix
// for the tensor cores are two vec8s long and may not overlap. So shared memory holds each vec8 of
// the image twice: before its right neighbour, and behind its left one.
namespace ddpbench {

inline constexpr int kStemTileRows = 8;
inline constexpr int kStemTileColumns = 16;
inline constexpr int kStemTilePixels = kStemTileRows * kStemTileColumns;
inline constexpr int kStemVec8s = kStemChannels / kVec8;
inline constexpr int kStemDepth = kStemRows * kStemColumns * kPackedChannels;
inline constexpr int kImageBorder = 3;

/// The part of an image that a tile reads.
inline constexpr int kWindowRows = 2 * kStemTileRows + kStemRows - 2;
inline constexpr int kWindowColumns = kStemTileColumns + kStemColumns / 2 - 1;
/// Those pairs lie column by column. An odd pitch makes columns begin in different banks.
inline constexpr int kWindowPitch = 2 * kWindowRows + 1;
inline constexpr int kWindowVec8s = (kWindowColumns - 1) * kWindowPitch;

struct StemTiles {
  __host__ __device__ explicit StemTiles(Pixels shape)
      : down((shape.side + kStemTileRows - 1) / kStemTileRows),
        across((shape.side + kStemTileColumns - 1) / kStemTileColumns),
        count(shape.rows / (shape.side * shape.side) * down * across) {}

  /// Large enough that every tile's window lies inside.
  __host__ __device__ int packed_side() const {
    return 2 * kStemTileColumns * across + kStemColumns;
  }
  /// Of a tile's first output.
  __device__ PixelPlace place(int tile) const {
    const int line = tile / across;
    return {line / down, line % down * kStemTileRows, (tile - line * across) * kStemTileColumns};
  }

  int down;
  int across;
  int count;
};

/// A thread's share of a window, on its way to shared memory: some rows of one column.
template <int Threads>
class Window {
 public:
  __device__ void load(const void* packed, const StemTiles& tiles, PixelPlace at) {
    const int side = tiles.packed_side();
    const uint4* top =
        vectors(packed) + ((at.image * side + 2 * at.y) * (side / 2) + at.x + column());
#pragma unroll
    for (int i = 0; i < kRounds; ++i) held_[i] = top[min(row(i), kWindowRows - 1) * (side / 2)];
  }
  __device__ void store(uint4* window) const {
    if (thread() >= kRowsAtOnce * kWindowColumns) return;
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      if (row(i) >= kWindowRows) break;
      const int at = column() * kWindowPitch + 2 * row(i);
      if (column() < kWindowColumns - 1) window[at] = held_[i];
      if (column() > 0) window[at - kWindowPitch + 1] = held_[i];
    }
  }

 private:
  static constexpr int kRowsAtOnce = Threads / kWindowColumns;
  static constexpr int kRounds = (kWindowRows + kRowsAtOnce - 1) / kRowsAtOnce;

  __device__ static int column() { return thread() % kWindowColumns; }
  __device__ static int row(int round) { return thread() / kWindowColumns + round * kRowsAtOnce; }

  uint4 held_[kRounds] = {};
};

/// For 16 outputs, the first or second 16 values of their patches in that row.
__device__ inline const uint4* patches_in(const uint4* window, int row, int half) {
  return window + 2 * half * kWindowPitch + 2 * row;
}

/// Calls `use(filter_row, output_row)` for each way in which a tile needs that row of its window.
template <class Use>
__device__ void for_each_use(int window_row, Use use) {
#pragma unroll
  for (int output = 0; output < kStemTileRows; ++output) {
    const int filter = window_row - 2 * output;
    if (filter >= 0 && filter < kStemRows) use(filter, output);
  }
}

}  // namespace ddpbench
