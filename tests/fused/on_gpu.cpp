#include "bench.hpp"

namespace ddpbench {

c10::Device test_device() { return {at::kCUDA, 0}; }
std::unique_ptr<FusedBackend> make_test_backend() { return make_cuda_backend(/*autotune=*/true); }

}  // namespace ddpbench
