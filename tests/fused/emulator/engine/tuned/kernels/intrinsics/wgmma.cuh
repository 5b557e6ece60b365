#pragma once

#include <array>

#include "engine/tuned/kernels/intrinsics/common.cuh"

namespace ddpbench {

inline void publish_tiles() {}
template <int Count>
void keep_registers() {}
template <int Count>
void take_registers() {}

template <HalfType Type, bool Across>
std::array<float, 64> line_of_tile(const uint4* tile, unsigned line) {
  std::array<float, 64> values = {};
  for (unsigned k = 0; k < 64; ++k) {
    const unsigned row = Across ? k : line;
    const unsigned column = Across ? line : k;
    const auto place = static_cast<unsigned>(tile - dynamic_shared()) + 8 * row + column / 8;
    values[k] = widen_value<Type>(dynamic_shared() + (place ^ place / 8 % 8), column % 8);
  }
  return values;
}

template <HalfType Type, bool Across, int Count>
void start_product(float (&sums)[Count], const uint4* left, const uint4* right, bool keep) {
  const unsigned row = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4;
  const std::array rows = {line_of_tile<Type, Across>(left, row),
                           line_of_tile<Type, Across>(left, row + 8)};
  for (unsigned n = 0; n < Count / 2; ++n) {
    const auto column = line_of_tile<Type, Across>(right, n / 2 * 8 + threadIdx.x % 4 * 2 + n % 2);
    for (unsigned half = 0; half < 2; ++half) {
      float& sum = sums[n / 2 * 4 + 2 * half + n % 2];
      sum = (keep ? sum : 0) + dot(rows[half], column);
    }
  }
}

template <int Count>
void await_product(float (&/*sums*/)[Count]) {}

}  // namespace ddpbench
