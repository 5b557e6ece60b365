#pragma once

#include <algorithm>

#include "engine/tuned/kernels/intrinsics/wmma.cuh"
#include "engine/tuned/kernels/vec8.cuh"

// The first convolution works on tiles of 8 x 16 outputs. Two packed pixels are one vec8, and the
// stride is 2, so the patches of neighbouring outputs begin one vec8 apart. A row of the image thus
// is the matrix of its patches, with rows that overlap, and the tensor cores read it as it lies.
//
// The PTX manual leaves a pitch below the matrix's width undefined. The compilers of CUDA 12.8 and
// 13.0 just multiply the row by it. Run the stem's tests on a GPU after changing the compiler.
namespace ddpbench {

inline constexpr int kStemTileRows = 8;
inline constexpr int kStemTileColumns = 16;
inline constexpr int kStemTilePixels = kStemTileRows * kStemTileColumns;
inline constexpr int kStemVec8s = kStemChannels / kVec8;
inline constexpr int kStemDepth = kStemRows * kStemColumns * kPackedChannels;
inline constexpr int kImageBorder = 3;

/// The part of an image that a tile reads.
inline constexpr int kWindowRows = 2 * kStemTileRows + kStemRows - 2;
inline constexpr int kWindowPitch = kStemTileColumns + kStemColumns / 2;
inline constexpr int kWindowVec8s = kWindowRows * kWindowPitch;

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

/// A thread's share of a window, on its way to shared memory.
template <int Threads>
class Window {
 public:
  __device__ void load(const void* packed, const StemTiles& tiles, PixelPlace at) {
    const int side = tiles.packed_side();
    const uint4* corner = vectors(packed) + ((at.image * side + 2 * at.y) * (side / 2) + at.x);
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      const int own = min(thread() + i * Threads, kWindowVec8s - 1);
      held_[i] = corner[own / kWindowPitch * (side / 2) + own % kWindowPitch];
    }
  }
  __device__ void store(uint4* window) const {
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      if (thread() + i * Threads < kWindowVec8s) window[thread() + i * Threads] = held_[i];
    }
  }

 private:
  static constexpr int kRounds = (kWindowVec8s + Threads - 1) / Threads;
  uint4 held_[kRounds] = {};
};

/// For 16 outputs, the first or second 16 values of their patches in that row. Its pitch is 1.
__device__ inline const uint4* patches_in(const uint4* window, int row, int half) {
  return window + row * kWindowPitch + 2 * half;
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
