#pragma once

#include "engine/tuned/kernels/intrinsics/mbarrier.cuh"
#include "engine/tuned/kernels/intrinsics/wgmma.cuh"
#include "engine/tuned/kernels/product/units.cuh"

// In Hopper's kernels, the last group of a block only fetches, and the others compute.
namespace ddpbench {

/// A slot holds 64 rows of 64 values.
inline constexpr int kSlotRows = 64;
inline constexpr int kSlotVec8s = kSlotRows * kSliceVec8s;
inline constexpr int kSlotBytes = kSlotVec8s * sizeof(uint4);
inline constexpr int kGroupWarps = kGroupThreads / 32;

/// A warp starts to fill a slot. `row_at(row)` is a row of `values`, or negative for zeros.
template <class RowAt>
__device__ void start_slot(uint4* slot, const uint4* values, int across, RowAt row_at) {
  const int vec8 = lane() % kSliceVec8s;
#pragma unroll
  for (int i = 0; i < kSlotRows; i += 32 / kSliceVec8s) {
    const int row = i + lane() / kSliceVec8s;
    const int from = row_at(row);
    start_copy(slot + swizzled(row, vec8), values + (from * across + vec8), from >= 0);
  }
}

/// Makes this thread's copies ready for products, which may follow after a barrier.
__device__ inline void await_own_slots() {
  end_copy_group();
  await_copies<0>();
  publish_tiles();
}

/// Slots of shared memory that are filled ahead, and used in the order in which they were filled.
/// Each thread has its own copy of this.
class Ring {
 public:
  static constexpr int kBarrierBytes = 2 * sizeof(Barrier);  ///< For each slot.

  __device__ Ring(uint4* memory, void* barriers, int slots)
      : memory_(memory), barriers_(static_cast<Barrier*>(barriers)), slots_(slots) {}

  /// By a whole group, before a barrier of the block.
  __device__ void set_up(int reading_groups) const {
    if (group_thread() >= slots_) return;
    set_up_barrier(filled(group_thread()), 32);
    set_up_barrier(emptied(group_thread()), reading_groups * kGroupWarps);
  }

  /// Up to four warps take turns to call `fetch(slot, number)` for the numbers below `count`.
  template <class Fetch>
  __device__ void fill(int count, int warps, Fetch fetch) {
    advance(thread() / 32 % warps);
#pragma unroll 1
    for (int number = oldest_; number < count; number += warps, advance(warps)) {
      if (round_ > 0) await_round(emptied(oldest_), round_ - 1);
      fetch((*this)[0], number);
      arrive_after_copies(filled(oldest_));
    }
    await_own_slots();
  }

  /// Counted from the oldest that is not released.
  __device__ uint4* operator[](int index) const { return memory_ + wrapped(index) * kSlotVec8s; }

  /// Every reading warp awaits and releases every slot, also those that it does not need.
  __device__ void await(int count) const {
    if (count == 0) return;
    const int own = min(lane(), count - 1);
    await_round(filled(wrapped(own)), round_ + (oldest_ + own < slots_ ? 0 : 1));
    await_lanes();
  }
  __device__ void release(int count) {
    await_lanes();
    if (lane() < count) arrive(emptied(wrapped(lane())));
    advance(count);
  }

 private:
  __device__ Barrier* filled(int slot) const { return barriers_ + slot; }
  __device__ Barrier* emptied(int slot) const { return barriers_ + slots_ + slot; }
  __device__ int wrapped(int index) const {
    return oldest_ + index - (oldest_ + index < slots_ ? 0 : slots_);
  }
  __device__ void advance(int count) {
    if (oldest_ + count >= slots_) ++round_;
    oldest_ = wrapped(count);
  }

  uint4* memory_;
  Barrier* barriers_;
  int slots_;
  int oldest_ = 0;
  unsigned round_ = 0;
};

}  // namespace ddpbench
