#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "engine/data/transforms/samples.hpp"

namespace ddpbench {
namespace {

constexpr int kThreads = 128;

/// A thread for each output pixel. Neighbours share most of their taps through the L1 cache, so
/// memory sees each crop once, and without shared memory a block fits beside training's.
template <class Value>
__global__ void __launch_bounds__(kThreads)
    make_samples(const SampleJob* __restrict__ jobs, int blocks_per_job, int size,
                 bool channels_last, Value* __restrict__ batch) {
  const int plane = size * size;
  const int place = static_cast<int>(blockIdx.x % blocks_per_job * kThreads + threadIdx.x);
  if (place >= plane) return;
  const SampleJob job = jobs[blockIdx.x / blocks_per_job];
  const SamplePixel pixel = sample_pixel(job, size, place % size, place / size);
  Value* out = batch + std::int64_t{3} * plane * job.row + (channels_last ? 3 * place : place);
  const int step = channels_last ? 1 : plane;
  out[0] = static_cast<Value>(pixel.red);
  out[step] = static_cast<Value>(pixel.green);
  out[2 * step] = static_cast<Value>(pixel.blue);
}

template <class Value>
cudaError_t launch(const SampleJob* jobs, int count, const SampleBatch& batch,
                   cudaStream_t stream) {
  const int blocks_per_job = (batch.size * batch.size + kThreads - 1) / kThreads;
  make_samples<<<count * blocks_per_job, kThreads, 0, stream>>>(
      jobs, blocks_per_job, batch.size, batch.channels_last, static_cast<Value*>(batch.values));
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch_samples(const SampleJob* jobs, int count, const SampleBatch& batch,
                           cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  if (batch.type == SampleType::fp16) return launch<__half>(jobs, count, batch, stream);
  if (batch.type == SampleType::bf16) return launch<__nv_bfloat16>(jobs, count, batch, stream);
  return launch<float>(jobs, count, batch, stream);
}

}  // namespace ddpbench
