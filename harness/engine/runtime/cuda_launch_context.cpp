#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "engine/runtime/launch_context.hpp"

namespace ddpbench {

cudaStream_t current_stream() { return c10::cuda::getCurrentCUDAStream(); }

void check_cuda(cudaError_t status) { C10_CUDA_CHECK(status); }

int gpu_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, c10::cuda::current_device()));
  return value;
}

}  // namespace ddpbench
