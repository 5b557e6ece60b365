#include <cstdint>

#include "engine/runtime/launch_context.hpp"
#include "engine/timing/spin.hpp"
#include "engine/timing/stamp.hpp"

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

__global__ void stamp(std::uint64_t* ring, std::uint64_t position, const std::uint64_t* base) {
  const std::uint64_t now = now_ns();
  ring[(position + (base != nullptr ? *base : 0)) % kStampSlots] = now;
}

__global__ void set_base(std::uint64_t* base, std::uint64_t value) { *base = value; }

}  // namespace

void launch_stamp(std::uint64_t* ring, std::uint64_t position, const std::uint64_t* base,
                  cudaStream_t stream) {
  stamp<<<1, 1, 0, stream>>>(ring, position, base);
  check_cuda(cudaGetLastError());
}

void launch_set_base(std::uint64_t* base, std::uint64_t value, cudaStream_t stream) {
  set_base<<<1, 1, 0, stream>>>(base, value);
  check_cuda(cudaGetLastError());
}

cudaError_t launch_spin(double ms, cudaStream_t stream) {
  spin<<<1, 1, 0, stream>>>(static_cast<std::uint64_t>(ms * 1e6));
  return cudaGetLastError();
}

}  // namespace ddpbench
