#pragma once

#include <cuda_runtime_api.h>

#include "engine/data/transforms/sample_pixel.hpp"

namespace ddpbench {

enum class SampleType { fp32, fp16, bf16 };

/// A batch of 3 x size x size images in GPU memory.
struct SampleBatch {
  void* values;
  SampleType type;
  int size;
  bool channels_last;
};

/// Queues one kernel that resizes, flips and normalises each job's crop into its row of the batch.
/// The jobs and their pixels are in GPU memory.
cudaError_t launch_samples(const SampleJob* jobs, int count, const SampleBatch& batch,
                           cudaStream_t stream);

}  // namespace ddpbench
