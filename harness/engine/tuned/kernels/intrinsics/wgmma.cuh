#pragma once

#include "engine/tuned/kernels/intrinsics/common.cuh"

// Hopper's matrix products, which a group of threads makes together, straight from shared memory. A
// tile has rows of 64 values and is aligned to 1 KiB. Vec8 v of row r lies at 8 r + (v ^ r % 8). A
// product may begin at any row of it.
namespace ddpbench {

/// Comes between ordinary writes or copies to a tile and its product.
__device__ inline void publish_tiles() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// A whole group gives up its other registers, and other groups of the block may then take them.
template <int Count>
__device__ void keep_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// The PTX manual's matrix descriptor: 128-byte swizzling, and 1 KiB from eight rows to the next.
__device__ inline std::uint64_t describe_tile(const uint4* tile) {
  return std::uint64_t{1} << 62 | std::uint64_t{64} << 32 | 1 << 16 |
         (shared_address(tile) & 0x3ffff) >> 4;
}

// clang-format off
#define DDPBENCH_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define DDPBENCH_SUMS_16(i) \
  DDPBENCH_SUMS_4(i), DDPBENCH_SUMS_4(i + 4), DDPBENCH_SUMS_4(i + 8), DDPBENCH_SUMS_4(i + 12)
#define DDPBENCH_SUMS_32(i) DDPBENCH_SUMS_16(i), DDPBENCH_SUMS_16(i + 16)
#define DDPBENCH_FIRST_32                                  \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define DDPBENCH_NEXT_64                                             \
  "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63," \
  "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79," \
  "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define DDPBENCH_WGMMA(TYPE)                                                             \
  if constexpr (Count == 32) {                                                           \
    asm volatile("{.reg .pred keep; setp.ne.b32 keep, %34, 0;"                           \
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32." TYPE "." TYPE             \
                 " {" DDPBENCH_FIRST_32 "}, %32, %33, keep, 1, 1, %35, %35;}"            \
                 : DDPBENCH_SUMS_32(0)                                                   \
                 : "l"(left), "l"(right), "r"(keep), "n"(Across));                       \
  } else {                                                                               \
    asm volatile("{.reg .pred keep; setp.ne.b32 keep, %98, 0;"                           \
                 "wgmma.mma_async.sync.aligned.m64n192k16.f32." TYPE "." TYPE            \
                 " {" DDPBENCH_FIRST_32 "," DDPBENCH_NEXT_64 "},"                        \
                 " %96, %97, keep, 1, 1, %99, %99;}"                                     \
                 : DDPBENCH_SUMS_32(0), DDPBENCH_SUMS_32(32), DDPBENCH_SUMS_32(64)       \
                 : "l"(left), "l"(right), "r"(keep), "n"(Across));                       \
  }
// clang-format on

template <HalfType Type, int Across, int Count>
__device__ void start_step(float (&sums)[Count], std::uint64_t left, std::uint64_t right,
                           int keep) {
  if constexpr (Type == HalfType::fp16) {
    DDPBENCH_WGMMA("f16")
  } else {
    DDPBENCH_WGMMA("bf16")
  }
}

/// Keeps the compiler from moving any use of the sums across this point.
template <int Count>
__device__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

/// sums = left right', or with `Across` left' right, plus the old sums if `keep`. The result has 64
/// or 192 columns. Lane t of a group's warp w has row 16 w + t / 4 + 8 h and column
/// 8 j + 2 (t % 4) + e in sums[4 j + 2 h + e].
template <HalfType Type, bool Across, int Count>
__device__ void start_product(float (&sums)[Count], const uint4* left, const uint4* right,
                              bool keep) {
  constexpr int kStepVec8s = Across ? 16 * 8 : 2;
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    start_step<Type, Across ? 1 : 0>(sums, describe_tile(left) + step * kStepVec8s,
                                     describe_tile(right) + step * kStepVec8s, keep || step > 0);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Count>
__device__ void await_product(float (&sums)[Count]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}

}  // namespace ddpbench
