#pragma once

#include "engine/tuned/kernels/intrinsics/common.cuh"

namespace ddpbench {

struct Barrier {
  unsigned count;
  unsigned arrivals;
};

inline void set_up_barrier(Barrier* barrier, int count) {
  *barrier = {static_cast<unsigned>(count), 0};
}
inline void arrive(Barrier* barrier) { ++barrier->arrivals; }

inline void arrive_after_copies(Barrier* barrier) {
  close_copies();
  complete_copies(0);
  arrive(barrier);
}

/// As on a GPU, it only tells even rounds from odd ones.
inline void await_round(Barrier* barrier, unsigned round) {
  await_condition([=] { return barrier->arrivals / barrier->count % 2 != round % 2; });
}

}  // namespace ddpbench
