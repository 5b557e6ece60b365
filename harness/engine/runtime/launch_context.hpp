#pragma once

#include <cuda_runtime_api.h>

// What a kernel's launch needs from LibTorch, whose headers nvcc would be slow to read.
namespace ddpbench {

cudaStream_t current_stream();
/// Throws as LibTorch does.
void check_cuda(cudaError_t status);
/// Of the current GPU.
int gpu_attribute(cudaDeviceAttr attribute);

}  // namespace ddpbench
