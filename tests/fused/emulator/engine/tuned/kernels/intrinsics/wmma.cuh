#pragma once

#include <array>
#include <cstdlib>

#include "engine/tuned/kernels/intrinsics/common.cuh"

// CUDA leaves open which lane holds what. Here a lane has 2 rows by 4 columns of a sum.
namespace ddpbench {

struct ByRows {};
struct ByColumns {};

inline unsigned first_own_row() { return threadIdx.x % 32 / 4 * 2; }
inline unsigned first_own_column() { return threadIdx.x % 4 * 4; }

inline void require_matrix_alignment(const void* values) {
  if (reinterpret_cast<std::uintptr_t>(values) % 32 != 0) std::abort();
}

template <HalfType Type, bool Left, bool Contiguous>
struct Matrix16 {
  Matrix16(const uint4* values, int pitch) {
    require_matrix_alignment(values);
    if (pitch < 2) std::abort();  // The PTX manual leaves rows that overlap undefined.
    for (unsigned i = 0; i < lines.size(); ++i) {
      const unsigned line = i + (Left ? first_own_row() : first_own_column());
      for (unsigned k = 0; k < 16; ++k) {
        lines[i][k] = Contiguous ? widen_value<Type>(values + line * pitch, k)
                                 : widen_value<Type>(values + k * pitch, line);
      }
    }
  }
  Matrix16() = default;

  std::array<std::array<float, 16>, Left ? 2 : 4> lines = {};
};

template <HalfType Type, class Order>
using LeftMatrix = Matrix16<Type, true, std::is_same_v<Order, ByRows>>;
template <HalfType Type, class Order>
using RightMatrix = Matrix16<Type, false, std::is_same_v<Order, ByColumns>>;

class SumMatrix {
 public:
  template <class Left, class Right>
  void add(const Left& left, const Right& right) {
    for (unsigned i = 0; i < 8; ++i) held_[i] += dot(left.lines[i / 4], right.lines[i % 4]);
  }
  void scale(float by) {
    for (float& value : held_) value *= by;
  }
  void store(float* values, int pitch) const {
    require_matrix_alignment(values);
    for (unsigned i = 0; i < 8; ++i) {
      values[(first_own_row() + i / 4) * pitch + first_own_column() + i % 4] = held_[i];
    }
  }

 private:
  std::array<float, 8> held_ = {};
};

}  // namespace ddpbench
