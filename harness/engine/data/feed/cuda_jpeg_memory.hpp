#pragma once

#include <nvjpeg.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/data/feed/cuda_memory.hpp"

namespace ddpbench {

/// nvJPEG regrows its buffers whenever a batch is the largest yet. With its default allocators,
/// each of those times would wait until the GPU has run all queued training. These do not wait.
class NvjpegMemory {
 public:
  explicit NvjpegMemory(cudaStream_t stream) : stream_(stream) {}

  nvjpegDevAllocatorV2_t device{allocate<&NvjpegMemory::take_device>, free_device, this};
  nvjpegPinnedAllocatorV2_t pinned{allocate<&NvjpegMemory::take_pinned>, free_pinned, this};

  /// An exception may not pass through nvJPEG's C code, so an allocator stores it here.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct PinnedBlock {
    PinnedArray<std::byte> memory;
    std::size_t bytes;
    bool in_use;
  };

  template <void* (NvjpegMemory::*kTake)(std::size_t)>
  static int allocate(void* context, void** memory, std::size_t bytes, cudaStream_t /*stream*/) {
    auto& self = *static_cast<NvjpegMemory*>(context);
    try {
      *memory = (self.*kTake)(std::max<std::size_t>(bytes, 1));
      return 0;
    } catch (const std::exception&) {
      self.failure_ = std::current_exception();
      return 1;
    }
  }

  void* take_device(std::size_t bytes) {
    // Round up to few distinct sizes, so that a buffer that grows a little reuses its cached block.
    const std::size_t step = std::max<std::size_t>(1, std::bit_floor(bytes) / 4);
    return device_array<std::byte>((bytes + step - 1) / step * step, stream_).release();
  }

  void* take_pinned(std::size_t bytes) {
    bytes = std::bit_ceil(bytes);
    const std::lock_guard lock(pinned_mutex_);
    for (PinnedBlock& block : pinned_blocks_) {
      if (block.bytes == bytes && !std::exchange(block.in_use, true)) return block.memory.get();
    }
    pinned_blocks_.push_back({pinned_array<std::byte>(bytes), bytes, true});
    return pinned_blocks_.back().memory.get();
  }

  static int free_device(void* /*context*/, void* memory, std::size_t /*bytes*/,
                         cudaStream_t /*stream*/) {
    FreeOnDevice()(memory);
    return 0;
  }

  static int free_pinned(void* context, void* memory, std::size_t /*bytes*/, cudaStream_t stream) {
    cudaStreamSynchronize(stream == nullptr ? static_cast<NvjpegMemory*>(context)->stream_
                                            : stream);
    auto& self = *static_cast<NvjpegMemory*>(context);
    const std::lock_guard lock(self.pinned_mutex_);
    for (PinnedBlock& block : self.pinned_blocks_) {
      if (block.memory.get() == memory) block.in_use = false;
    }
    return 0;
  }

  cudaStream_t stream_;
  std::mutex pinned_mutex_;
  std::vector<PinnedBlock> pinned_blocks_;
  std::exception_ptr failure_;
};

}  // namespace ddpbench
