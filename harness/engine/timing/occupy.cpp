#include "engine/timing/occupy.hpp"

#include "support/system.hpp"

#if DDPBENCH_CUDA
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "engine/timing/spin.hpp"
#endif

namespace ddpbench {

void occupy([[maybe_unused]] c10::Device device, double ms) {
  if (ms <= 0) return;
#if DDPBENCH_CUDA
  if (device.is_cuda()) {
    C10_CUDA_CHECK(launch_spin(ms, c10::cuda::getCurrentCUDAStream(device.index())));
    return;
  }
#endif
  sleep_ms(ms);
}

}  // namespace ddpbench
