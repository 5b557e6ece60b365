#pragma once

// This folder takes the place of harness/engine/tuned/kernels/intrinsics, so that the fused kernels
// compile as C++ and run on a CPU. The matrix instructions' layouts are those of NVIDIA's PTX
// manual.

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/tuned/kernels/fused.hpp"
#include "fibers.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

namespace ddpbench {

struct alignas(16) uint4 {
  std::uint32_t x, y, z, w;
};
struct alignas(8) uint2 {
  std::uint32_t x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(8) float2 {
  float x, y;
};

using std::max;
using std::min;

inline void __syncthreads() { await_block(); }
inline void atomicAdd(double* sum, double value) { *sum += value; }

/// Few, so that small tests still give a block several rounds of rows.
inline int multiprocessors() { return 1; }
inline int compute_capability() { return 9; }
inline int shared_kib() { return 228; }

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, int shared_bytes,
            const Arguments&... arguments) {
  run_grid(grid, threads, shared_bytes, [&] { kernel(arguments...); });
}

inline void follow_earlier_kernels() {}

inline uint4* dynamic_shared() { return static_cast<uint4*>(block_memory()); }

inline void await_lanes() { await_warp(); }
inline int uniform(int value) { return value; }
inline unsigned from_lane(unsigned value, int lane) { return share_in_warp(value).at(lane); }

template <HalfType Type>
using HostHalf = std::conditional_t<Type == HalfType::fp16, c10::Half, c10::BFloat16>;

template <HalfType Type>
float2 widen_pair(std::uint32_t bits) {
  using Half = HostHalf<Type>;
  return {Half(bits & 0xffff, Half::from_bits()), Half(bits >> 16, Half::from_bits())};
}

/// Through a table, as the matrix instructions spend most of their time here.
template <HalfType Type>
inline const std::vector<float> kWidened = [] {
  std::vector<float> table(1 << 16);
  for (std::uint32_t bits = 0; bits < table.size(); ++bits) table[bits] = widen_pair<Type>(bits).x;
  return table;
}();

template <HalfType Type>
float widen_value(const uint4* values, unsigned index) {
  return kWidened<Type>[reinterpret_cast<const std::uint16_t*>(values)[index]];
}

template <std::size_t Count>
float dot(const std::array<float, Count>& left, const std::array<float, Count>& right) {
  std::array<float, 4> sums = {};
  for (std::size_t k = 0; k < Count; k += 4) {
    for (std::size_t i = 0; i < 4; ++i) sums[i] += left[k + i] * right[k + i];
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}

template <HalfType Type>
std::uint32_t round_pair(float low, float high) {
  return HostHalf<Type>(low).x | std::uint32_t{HostHalf<Type>(high).x} << 16;
}

inline uint2 masks_from_tops(unsigned bytes) {
  const auto mask = [&](unsigned byte) { return (bytes >> (8 * byte + 7) & 1) * 0xffff; };
  return {mask(0) | mask(1) << 16, mask(2) | mask(3) << 16};
}

inline void start_copy(uint4* to, const uint4* from, bool present = true) {
  defer_copy(to, present ? from : nullptr);
}
inline void end_copy_group() { close_copies(); }
template <int Pending>
void await_copies() {
  complete_copies(Pending);
}

inline uint4 load_matrices(const uint4* row) {
  const auto& rows = share_in_warp(*row);
  const unsigned lane = threadIdx.x % 32;
  const auto pair = [&](unsigned matrix) { return (&rows[8 * matrix + lane / 4].x)[lane % 4]; };
  return {pair(0), pair(1), pair(2), pair(3)};
}

template <HalfType Type>
void multiply_add(float4& sum, uint4 left, uint2 right) {
  struct Fragments {
    float2 left[4];
    float2 right[2];
  };
  const auto pair = widen_pair<Type>;
  const auto& all = share_in_warp(Fragments{
      {pair(left.x), pair(left.y), pair(left.z), pair(left.w)}, {pair(right.x), pair(right.y)}});
  const unsigned lane = threadIdx.x % 32;
  const auto entry = [&](unsigned lower_rows, unsigned odd_column) {
    float total = 0;
    for (unsigned k = 0; k < 8; ++k) {
      const float2 a = all[lane / 4 * 4 + k % 4].left[lower_rows + k / 4 * 2];
      const float2 b = all[(lane % 4 * 2 + odd_column) * 4 + k % 4].right[k / 4];
      total += a.x * b.x + a.y * b.y;
    }
    return total;
  };
  sum = {sum.x + entry(0, 0), sum.y + entry(0, 1), sum.z + entry(1, 0), sum.w + entry(1, 1)};
}

}  // namespace ddpbench
