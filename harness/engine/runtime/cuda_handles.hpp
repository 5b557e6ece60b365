#pragma once

#include <c10/cuda/CUDAException.h>
#include <cuda_runtime_api.h>

#include <memory>

namespace ddpbench {

struct DestroyCudaHandle {
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};
using CudaEvent = std::unique_ptr<CUevent_st, DestroyCudaHandle>;
using CudaStream = std::unique_ptr<CUstream_st, DestroyCudaHandle>;

inline CudaEvent make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  C10_CUDA_CHECK(cudaEventCreateWithFlags(&event, flags));
  return CudaEvent(event);
}

/// A stream of our own. PyTorch's pool hands each of its streams to several users, whose work
/// would then queue behind ours.
inline CudaStream make_stream() {
  cudaStream_t stream = nullptr;
  C10_CUDA_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return CudaStream(stream);
}

}  // namespace ddpbench
