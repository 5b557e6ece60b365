#pragma once

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>

#include <memory>

namespace ddpbench {

struct FreePinned {
  void operator()(void* memory) const { cudaFreeHost(memory); }
};
struct FreeOnDevice {
  void operator()(void* memory) const { c10::cuda::CUDACachingAllocator::raw_delete(memory); }
};
template <class Value>
using PinnedArray = std::unique_ptr<Value[], FreePinned>;
template <class Value>
using DeviceArray = std::unique_ptr<Value[], FreeOnDevice>;

/// It avoids PyTorch's pinned allocator, which rounds sizes up to a power of two and never frees.
template <class Value>
PinnedArray<Value> pinned_array(std::size_t count) {
  void* memory = nullptr;
  C10_CUDA_CHECK(cudaHostAlloc(&memory, count * sizeof(Value), cudaHostAllocDefault));
  return PinnedArray<Value>(static_cast<Value*>(memory));
}

/// From PyTorch's allocator, so that a result's peak memory and `memory_limit_mib` cover it, and
/// freeing it does not wait for training.
template <class Value>
DeviceArray<Value> device_array(std::size_t count, cudaStream_t stream) {
  return DeviceArray<Value>(static_cast<Value*>(
      c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(count * sizeof(Value), stream)));
}

}  // namespace ddpbench
