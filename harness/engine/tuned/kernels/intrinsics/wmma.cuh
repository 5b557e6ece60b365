#pragma once

#include <mma.h>

#include <type_traits>

#include "engine/tuned/kernels/intrinsics/common.cuh"

// 16 x 16 matrices that a warp holds together. Every GPU with tensor cores has these.
namespace ddpbench {

namespace wmma = nvcuda::wmma;

using ByRows = wmma::row_major;
using ByColumns = wmma::col_major;

/// Before Ampere there is no bf16, and a V100's matrices take twice the registers.
#if __CUDA_ARCH__ >= 800
inline constexpr bool kAmpereMatrices = true;
#else
inline constexpr bool kAmpereMatrices = false;
#endif

template <HalfType Type, class Use, class Order>
struct Matrix16 {
  using Half = std::conditional_t<Type == HalfType::bf16 && kAmpereMatrices, __nv_bfloat16, __half>;

  /// `values` is aligned to 32 bytes. Rows, or columns, are `pitch` vec8s apart, at least 2. The
  /// CUDA C++ guide allows any whole number of vec8s, and odd ones avoid bank conflicts.
  __device__ Matrix16(const uint4* values, int pitch) {
    if (Type == HalfType::bf16 && !kAmpereMatrices) __trap();
    wmma::load_matrix_sync(held, reinterpret_cast<const Half*>(values), 8 * pitch);
  }
  Matrix16() = default;

  wmma::fragment<Use, 16, 16, 16, Half, Order> held;
};

template <HalfType Type, class Order>
using LeftMatrix = Matrix16<Type, wmma::matrix_a, Order>;
template <HalfType Type, class Order>
using RightMatrix = Matrix16<Type, wmma::matrix_b, Order>;

class SumMatrix {
 public:
  __device__ SumMatrix() { wmma::fill_fragment(held_, 0); }

  template <class Left, class Right>
  __device__ void add(const Left& left, const Right& right) {
    wmma::mma_sync(held_, left.held, right.held, held_);
  }
  __device__ void scale(float by) {
#pragma unroll
    for (float& value : held_.x) value *= by;
  }
  /// `values` is aligned to 32 bytes. Rows are `pitch` values apart.
  __device__ void store(float* values, int pitch) const {
    wmma::store_matrix_sync(values, held_, pitch, wmma::mem_row_major);
  }

 private:
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> held_;
};

}  // namespace ddpbench
