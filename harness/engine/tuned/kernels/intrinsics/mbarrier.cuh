#pragma once

#include "engine/tuned/kernels/intrinsics/common.cuh"

// Barriers in shared memory, at which some threads arrive and others wait. A round of a barrier
// ends when its count of threads has arrived, and then the next begins.
namespace ddpbench {

using Barrier = std::uint64_t;

__device__ inline void set_up_barrier(Barrier* barrier, int count) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count)
               : "memory");
}

__device__ inline void arrive(Barrier* barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier))
               : "memory");
}

/// Arrives once the copies that this thread has started are complete.
__device__ inline void arrive_after_copies(Barrier* barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(barrier))
               : "memory");
}

/// Until that round has ended, counted from 0. The round before it must have ended already.
__device__ inline void await_round(Barrier* barrier, unsigned round) {
  for (unsigned ended = 0; ended == 0;) {
    asm volatile(
        "{.reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;"
        "selp.u32 %0, 1, 0, ended;}"
        : "=r"(ended)
        : "r"(shared_address(barrier)), "r"(round % 2)
        : "memory");
  }
}

}  // namespace ddpbench
