#pragma once

#include <cstdlib>

namespace ddpbench {

/// For `decoder: gpu`, before CUDA starts. The JPEG unit works through 14 streams, and with CUDA's
/// default of 8 work queues one of them would wait behind the whole training step.
inline void make_room_for_gpu_decoder() { setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); }

}  // namespace ddpbench
