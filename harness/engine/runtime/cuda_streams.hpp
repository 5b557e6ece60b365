#pragma once

#include <c10/cuda/CUDAStream.h>

#include <array>

#include "engine/runtime/cuda_handles.hpp"

namespace ddpbench {

enum class StreamUse { capture, aside };

/// One stream per use and process. LibTorch keeps a cuBLAS workspace for every stream that it has
/// seen, so a new stream for each case of a sweep would leak memory.
inline c10::cuda::CUDAStream lasting_stream(StreamUse use) {
  static const std::array<cudaStream_t, 2> streams = {make_stream().release(),
                                                      make_stream().release()};
  return c10::cuda::getStreamFromExternal(streams.at(static_cast<std::size_t>(use)),
                                          c10::cuda::current_device());
}

/// Makes `later` wait for all that `earlier` holds now.
inline void follow(cudaStream_t later, cudaStream_t earlier) {
  const CudaEvent reached = make_event(cudaEventDisableTiming);
  C10_CUDA_CHECK(cudaEventRecord(reached.get(), earlier));
  C10_CUDA_CHECK(cudaStreamWaitEvent(later, reached.get()));
}

}  // namespace ddpbench
