#include <cstdint>

#include "kernels/spin.hpp"

namespace ddpbench {
namespace {

__device__ std::uint64_t now_ns() {
  std::uint64_t ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__global__ void spin(std::uint64_t ns) {
  const std::uint64_t start = now_ns();
  while (now_ns() - start < ns) __nanosleep(1000);
}

}  // namespace

cudaError_t launch_spin(double ms, cudaStream_t stream) {
  spin<<<1, 1, 0, stream>>>(static_cast<std::uint64_t>(ms * 1e6));
  return cudaGetLastError();
}

}  // namespace ddpbench
