#pragma once

#include "engine/tuned/kernels/intrinsics/common.cuh"

// A thread's place in its block. Four warps are a group.
namespace ddpbench {

inline constexpr int kGroupThreads = 128;

__device__ inline int thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int lane() { return static_cast<int>(threadIdx.x % 32); }
/// All lanes must ask together.
__device__ inline int own_group() { return uniform(thread() / kGroupThreads); }
__device__ inline int group_thread() { return static_cast<int>(threadIdx.x % kGroupThreads); }

/// A barrier for the block's first groups.
__device__ inline void await_groups(int count) { await_threads(1, count * kGroupThreads); }
__device__ inline void await_own_group() {
  await_threads(2 + thread() / kGroupThreads, kGroupThreads);
}

template <class Value>
__device__ Value* shared_at(int bytes) {
  return reinterpret_cast<Value*>(reinterpret_cast<char*>(dynamic_shared()) + bytes);
}

}  // namespace ddpbench
