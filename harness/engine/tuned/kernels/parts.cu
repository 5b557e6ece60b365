// Adds up the partial results of a product whose rows were shared out among many blocks.

#include "engine/tuned/kernels/vec8.cuh"

namespace ddpbench {
namespace {

constexpr int kPartsThreads = 256;

__device__ void add(float4& sum, float4 value) {
  sum = {sum.x + value.x, sum.y + value.y, sum.z + value.z, sum.w + value.w};
}

/// A block takes `width` float4s of the result, and its threads share out their parts.
__global__ void __launch_bounds__(kPartsThreads) add_parts(Parts parts, int width, float* out) {
  follow_earlier_kernels();
  __shared__ float4 table[kPartsThreads];
  const int across = parts.columns / 4;
  const int own = static_cast<int>(blockIdx.x) * width + thread() % width;
  const bool inside = own < parts.rows * across;
  float4 sum = {};
  if (inside) {
    const int pitch = parts.pitch / 4;
    const float4* first =
        reinterpret_cast<const float4*>(parts.values) + (own / across * pitch + own % across);
#pragma unroll 4
    for (int part = thread() / width; part < parts.count; part += kPartsThreads / width) {
      add(sum, first[std::int64_t{part} * parts.rows * pitch]);
    }
  }
  table[thread()] = sum;
  __syncthreads();
  if (thread() >= width || !inside) return;
  for (int i = thread() + width; i < kPartsThreads; i += width) add(sum, table[i]);
  reinterpret_cast<float4*>(out)[own] = sum;
}

}  // namespace

void launch_add_parts(const Parts& parts, float* out) {
  // A thread's loads are all in flight at once if it has up to four.
  int width = kPartsThreads;
  while (width > 8 && parts.count * width > 4 * kPartsThreads) width /= 2;
  launch(add_parts, dim3(divide_up(parts.rows * parts.columns / 4, width)), kPartsThreads, 0, parts,
         width, out);
}

}  // namespace ddpbench
