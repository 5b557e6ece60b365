#pragma once

#include <climits>
#include <stdexcept>
#include <type_traits>

#include "engine/tuned/kernels/threads.cuh"
#include "support/errors.hpp"

// Eight neighbouring channels of a pixel: 16 bytes, the widest load that a thread has.
namespace ddpbench {

inline constexpr int kVec8 = 8;

struct Vec8 {
  float values[kVec8] = {};

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
  __device__ Vec8& operator+=(const Vec8& other) {
#pragma unroll
    for (int i = 0; i < kVec8; ++i) values[i] += other[i];
    return *this;
  }
};

template <HalfType Type>
__device__ Vec8 widen(uint4 bits) {
  const float2 a = widen_pair<Type>(bits.x);
  const float2 b = widen_pair<Type>(bits.y);
  const float2 c = widen_pair<Type>(bits.z);
  const float2 d = widen_pair<Type>(bits.w);
  return {{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}};
}

template <HalfType Type>
__device__ uint4 narrow(const Vec8& v) {
  return {round_pair<Type>(v[0], v[1]), round_pair<Type>(v[2], v[3]), round_pair<Type>(v[4], v[5]),
          round_pair<Type>(v[6], v[7])};
}

__device__ inline const uint4* vectors(const void* values) {
  return static_cast<const uint4*>(values);
}
__device__ inline uint4* vectors(void* values) { return static_cast<uint4*>(values); }

/// Eight floats that are aligned to 16 bytes.
__device__ inline Vec8 load_floats(const float* values) {
  const float4 low = reinterpret_cast<const float4*>(values)[0];
  const float4 high = reinterpret_cast<const float4*>(values)[1];
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}
__device__ inline void store_floats(float* values, const Vec8& v) {
  reinterpret_cast<float4*>(values)[0] = {v[0], v[1], v[2], v[3]};
  reinterpret_cast<float4*>(values)[1] = {v[4], v[5], v[6], v[7]};
}

__device__ inline Vec8 affine(const Vec8& x, const Vec8& scale, const Vec8& shift) {
  Vec8 out;
#pragma unroll
  for (int i = 0; i < kVec8; ++i) out[i] = fmaf(x[i], scale[i], shift[i]);
  return out;
}

/// Returns the mask of what passed. A NaN passes, so that a diverged run shows.
__device__ inline std::uint8_t apply_relu(Vec8& v) {
  unsigned mask = 0;
#pragma unroll
  for (int i = 0; i < kVec8; ++i) {
    const bool stopped = v[i] <= 0;
    if (stopped) v[i] = 0;
    if (!stopped) mask |= 1U << i;
  }
  return static_cast<std::uint8_t>(mask);
}

__device__ inline void apply_mask(Vec8& v, unsigned mask) {
#pragma unroll
  for (int i = 0; i < kVec8; ++i) {
    if ((mask & (1U << i)) == 0) v[i] = 0;
  }
}

/// Repeats the forward pass's arithmetic, which is cheaper than reading a mask.
__device__ inline void undo_relu(Vec8& dy, const Vec8& x, const Vec8& scale, const Vec8& shift) {
#pragma unroll
  for (int i = 0; i < kVec8; ++i) {
    if (fmaf(x[i], scale[i], shift[i]) <= 0) dy[i] = 0;
  }
}

/// The pair of sums that a norm's backward pass needs.
__device__ inline void add_to_sums(Vec8 (&sums)[2], const Vec8& dy, const Vec8& x,
                                   const Vec8& mean) {
  sums[0] += dy;
#pragma unroll
  for (int i = 0; i < kVec8; ++i) sums[1][i] = fmaf(dy[i], x[i] - mean[i], sums[1][i]);
}

struct PixelPlace {
  int image;
  int y;
  int x;
};

__device__ inline PixelPlace place_of(int row, int side) {
  const int line = row / side;
  return {line / side, line % side, row - line * side};
}

__host__ __device__ inline int halved(int side) { return (side + 1) / 2; }

/// The addend's row for a row of the sum, or -1 if it has none.
__device__ inline int addend_row(const Addend& addend, int row, int side) {
  if (addend.stride == 1) return row;
  const PixelPlace at = place_of(row, side);
  if (((at.y | at.x) & 1) != 0) return -1;
  return (at.image * halved(side) + at.y / 2) * halved(side) + at.x / 2;
}

inline int divide_up(std::int64_t value, std::int64_t by) {
  return static_cast<int>((value + by - 1) / by);
}

/// Vec8s are counted in 32 bits, with room for a last block that reaches past the end.
inline void check_size(std::int64_t vec8s) {
  if (vec8s > INT_MAX / 2) throw OutOfMemoryError("the fused kernels take layers of up to 16 GiB");
}

inline void check_shape(Pixels shape, int multiple = kVec8) {
  if (shape.channels % multiple != 0 || shape.rows < 1) {
    throw std::invalid_argument("the fused kernels need channels in whole groups");
  }
  check_size(std::int64_t{shape.rows} * (shape.channels / kVec8));
}

/// Calls `use` with the type as a compile-time constant.
template <class Use>
void with_type(HalfType type, Use use) {
  if (type == HalfType::fp16) return use(std::integral_constant<HalfType, HalfType::fp16>());
  use(std::integral_constant<HalfType, HalfType::bf16>());
}

}  // namespace ddpbench
