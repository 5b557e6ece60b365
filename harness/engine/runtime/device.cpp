#include "engine/runtime/device.hpp"

#include <c10/util/Exception.h>
#include <malloc.h>
#include <torch/version.h>

#include <fstream>

#include "engine/runtime/libraries.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {

void Device::reset_peak_memory() const { std::ofstream("/proc/self/clear_refs") << "5"; }

void Device::release_memory() const { malloc_trim(0); }

Software Device::software() const {
  return {{"ddpbench", ddpbench_version()},
          {"libtorch", TORCH_VERSION},
          {"cuda", std::nullopt},
          {"cudnn", std::nullopt},
          {"nccl", std::nullopt}};
}

#if !DDPBENCH_CUDA
Software torch_libraries() { return Device().software(); }

GpuSearch find_gpus() {
  return {0, "ddpbench was built without CUDA; run set-up again on this host"};
}

Gpu describe_gpu(int /*index*/) { throw UnsupportedError(find_gpus().why_none); }

std::unique_ptr<Device> open_device(const std::optional<Gpu>& /*gpu*/) {
  return std::make_unique<Device>();
}
#endif

bool is_out_of_memory(const std::exception& error) {
  if (dynamic_cast<const OutOfMemoryError*>(&error) != nullptr ||
      dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return true;
  }
  if (dynamic_cast<const c10::Error*>(&error) == nullptr) return false;
  // The CPU allocator, the CUDA runtime, cuBLAS and cuDNN have no exception type for it.
  const std::string message = describe_error(error);
  for (const char* sign :
       {"can't allocate memory", "out of memory", "STATUS_ALLOC_FAILED", "ALLOCATION_FAILED"}) {
    if (message.find(sign) != std::string::npos) return true;
  }
  return false;
}

std::string describe_error(const std::exception& error) {
  const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
  return std::string(
      trim(from_torch != nullptr ? from_torch->what_without_backtrace() : error.what()));
}

}  // namespace ddpbench
