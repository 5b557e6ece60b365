#pragma once

#include "engine/tuned/kernels/vec8.cuh"

// Sums per channel, for a group in which each thread stays with its vec8s to the end.
namespace ddpbench {

/// Adds `value(vec8, i)` of a group's threads to `sums`. `Lanes` neighbouring threads have
/// neighbouring vec8s, and each has `Count` that lie `Lanes` apart. For each of these, every group
/// overwrites 8.1 KiB from the start of shared memory.
template <int Lanes, int Count, class Value, class Await>
__device__ void add_up(double* sums, Value value, Await await_group) {
  constexpr int kPitch = kGroupThreads + 1;
  double* table = shared_at<double>(0) + thread() / kGroupThreads * Count * kVec8 * kPitch;
  const int own = group_thread();
  await_group();
#pragma unroll
  for (int i = 0; i < Count * kVec8; ++i) table[i * kPitch + own] = value(i / kVec8, i % kVec8);
  await_group();
  if (own >= Count * Lanes * kVec8) return;
  const int vec8 = own / kVec8;
  const double* line = table + (vec8 / Lanes * kVec8 + own % kVec8) * kPitch + vec8 % Lanes;
  double sum = 0;
#pragma unroll
  for (int i = 0; i < kGroupThreads; i += Lanes) sum += line[i];
  atomicAdd(&sums[own], sum);
}

/// Sums of distances from a thread's first row, which a large mean cannot swamp in fp32.
template <int Lanes, int Count>
class Moments {
 public:
  /// A row comes vec8 by vec8.
  __device__ void add(int vec8, const Vec8& value) {
    if (rows_ == 0) pivots_[vec8] = value;
#pragma unroll
    for (int i = 0; i < kVec8; ++i) {
      const float distance = value[i] - pivots_[vec8][i];
      sums_[vec8][i] += distance;
      squares_[vec8][i] = fmaf(distance, distance, squares_[vec8][i]);
    }
    if (vec8 == Count - 1) ++rows_;
  }

  template <class Await>
  __device__ void store(double* sums, double* squares, Await await_group) const {
    const auto sum = [&](int vec8, int i) {
      return sums_[vec8][i] + rows_ * double{pivots_[vec8][i]};
    };
    add_up<Lanes, Count>(sums, sum, await_group);
    add_up<Lanes, Count>(
        squares,
        [&](int vec8, int i) {
          return squares_[vec8][i] + pivots_[vec8][i] * (sums_[vec8][i] + sum(vec8, i));
        },
        await_group);
  }

 private:
  Vec8 pivots_[Count];
  Vec8 sums_[Count];
  Vec8 squares_[Count];
  int rows_ = 0;
};

}  // namespace ddpbench
