#pragma once

// Takes the place of harness/engine/tuned/kernels/intrinsics.cuh, so that the fused kernels compile
// as C++ and run on a CPU. The layouts of the matrix instructions are those of NVIDIA's PTX manual.

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <algorithm>
#include <cmath>

#include "engine/tuned/kernels/fused.hpp"
#include "fibers.hpp"

#define __global__
#define __device__
#define __host__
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
inline bool has_matrix_instructions() { return true; }

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, int shared_bytes,
            const Arguments&... arguments) {
  run_grid(grid, threads, shared_bytes, [&] { kernel(arguments...); });
}

inline void follow_earlier_kernels() {}

inline uint4* dynamic_shared() { return static_cast<uint4*>(block_memory()); }

template <HalfType Type>
using HostHalf = std::conditional_t<Type == HalfType::fp16, c10::Half, c10::BFloat16>;

template <HalfType Type>
float2 widen_pair(std::uint32_t bits) {
  using Half = HostHalf<Type>;
  return {Half(bits & 0xffff, Half::from_bits()), Half(bits >> 16, Half::from_bits())};
}

template <HalfType Type>
std::uint32_t round_pair(float low, float high) {
  return HostHalf<Type>(low).x | std::uint32_t{HostHalf<Type>(high).x} << 16;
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
  const auto dot = [&](unsigned lower_rows, unsigned odd_column) {
    float total = 0;
    for (unsigned k = 0; k < 8; ++k) {
      const float2 a = all[lane / 4 * 4 + k % 4].left[lower_rows + k / 4 * 2];
      const float2 b = all[(lane % 4 * 2 + odd_column) * 4 + k % 4].right[k / 4];
      total += a.x * b.x + a.y * b.y;
    }
    return total;
  };
  sum = {sum.x + dot(0, 0), sum.y + dot(0, 1), sum.z + dot(1, 0), sum.w + dot(1, 1)};
}

}  // namespace ddpbench
