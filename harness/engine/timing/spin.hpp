#pragma once

#include <cuda_runtime_api.h>

namespace ddpbench {

/// Queues one thread that spins for `ms` of wall time, whatever the GPU's clock rate.
cudaError_t launch_spin(double ms, cudaStream_t stream);

}  // namespace ddpbench
