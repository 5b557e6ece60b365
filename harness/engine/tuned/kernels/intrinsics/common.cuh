#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "engine/runtime/launch_context.hpp"
#include "engine/tuned/kernels/fused.hpp"

// All that the fused kernels ask of CUDA beyond its built-in names. The tests' emulator has a
// second version of this folder, with which they run on a CPU.
namespace ddpbench {

inline int multiprocessors() { return gpu_attribute(cudaDevAttrMultiProcessorCount); }
inline int compute_capability() { return gpu_attribute(cudaDevAttrComputeCapabilityMajor); }
inline int shared_kib() {
  return gpu_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / 1024;
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, int shared_bytes,
            const Arguments&... arguments) {
  if (shared_bytes > 0) {
    check_cuda(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  }
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  // Code for an older GPU may run on a newer one, and would not wait there.
  cudaFuncAttributes compiled{};
  check_cuda(cudaFuncGetAttributes(&compiled, kernel));
  const bool may_start_early = compiled.ptxVersion >= 90;
  const cudaLaunchConfig_t config = {grid,
                                     dim3(threads),
                                     static_cast<std::size_t>(shared_bytes),
                                     current_stream(),
                                     &early,
                                     may_start_early ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// Comes before the first use of global memory. From capability 9 a kernel is launched while the
/// one ahead is still ending, and waits here for its results.
__device__ inline void follow_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ inline uint4* dynamic_shared() {
  extern __shared__ __align__(1024) uint4 dynamic_memory[];
  return dynamic_memory;
}

/// A barrier for that many threads of the block. Barrier 0 is that of __syncthreads.
__device__ inline void await_threads(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

__device__ inline void await_lanes() { __syncwarp(); }

/// Tells the compiler that all lanes of the warp have this value.
__device__ inline int uniform(int value) { return __shfl_sync(0xffffffff, value, 0); }

/// The value of another lane of the warp. All lanes must ask together.
__device__ inline unsigned from_lane(unsigned value, int lane) {
  return __shfl_sync(0xffffffff, value, lane);
}

template <HalfType Type>
__device__ float2 widen_pair(std::uint32_t bits) {
  if constexpr (Type == HalfType::fp16) {
    return __half22float2(reinterpret_cast<const __half2&>(bits));
  } else {
    return {__uint_as_float(bits << 16), __uint_as_float(bits & 0xffff0000)};
  }
}

template <HalfType Type>
__device__ std::uint32_t round_pair(float low, float high) {
  if constexpr (Type == HalfType::fp16) {
    const __half2 pair = __floats2half2_rn(low, high);
    return reinterpret_cast<const std::uint32_t&>(pair);
  } else {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    return reinterpret_cast<const std::uint32_t&>(pair);
  }
}

/// For each of four bytes, 16 copies of its top bit.
__device__ inline uint2 masks_from_tops(unsigned bytes) {
  uint2 masks;
  asm("prmt.b32 %0, %1, 0, 0x9988;" : "=r"(masks.x) : "r"(bytes));
  asm("prmt.b32 %0, %1, 0, 0xbbaa;" : "=r"(masks.y) : "r"(bytes));
  return masks;
}

// The rest needs compute capability 8.
#if __CUDA_ARCH__ >= 800
#define DDPBENCH_MATRIX_ASM(...) asm volatile(__VA_ARGS__)
#else
#define DDPBENCH_MATRIX_ASM(...) __trap()
#endif

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts a copy to shared memory, or of zeros unless `present`. Then `from` is not read.
__device__ inline void start_copy(uint4* to, const uint4* from, bool present = true) {
  DDPBENCH_MATRIX_ASM("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                      "l"(from), "r"(present ? 16 : 0)
                      : "memory");
}

__device__ inline void end_copy_group() { DDPBENCH_MATRIX_ASM("cp.async.commit_group;"); }

/// Waits for this thread's copies, except for its latest `Pending` groups.
template <int Pending>
__device__ void await_copies() {
  DDPBENCH_MATRIX_ASM("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// A warp loads four 8 x 8 matrices. Each lane names one row, in order.
__device__ inline uint4 load_matrices(const uint4* row) {
  uint4 out = {};
  DDPBENCH_MATRIX_ASM("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                      : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
                      : "r"(shared_address(row))
                      : "memory");
  return out;
}

#define DDPBENCH_MMA(TYPE)                                                                \
  DDPBENCH_MATRIX_ASM("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE              \
                      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"        \
                      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)                \
                      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x), \
                        "r"(right.y))

/// A warp adds a 16 x 16 matrix times a 16 x 8 one to `sum`.
template <HalfType Type>
__device__ void multiply_add(float4& sum, uint4 left, uint2 right) {
  if constexpr (Type == HalfType::fp16) {
    DDPBENCH_MMA("f16");
  } else {
    DDPBENCH_MMA("bf16");
  }
}

}  // namespace ddpbench
