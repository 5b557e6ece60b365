#include "engine/runtime/gpu_support.hpp"

#include <fmt/format.h>

#include <charconv>

#include "support/errors.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr int kVolta = 7;
constexpr int kAmpere = 8;
constexpr const char* kCuda12Remedy =
    "rebuild with LibTorch's CUDA 12.8 build: DDPBENCH_TORCH=cu128 launch/setup.sh";
constexpr const char* kOldGpuRemedy =
    "rebuild with LibTorch's CUDA 12.6 build: DDPBENCH_TORCH=cu126 launch/setup.sh";
constexpr const char* kCuda13Remedy =
    "rebuild with LibTorch's CUDA 13 build: DDPBENCH_TORCH=cu130 launch/setup.sh";

bool any_target(std::string_view flags, std::string_view prefix, const auto& fits) {
  for (auto at = flags.find(prefix); at != std::string_view::npos; at = flags.find(prefix)) {
    flags.remove_prefix(at + prefix.size());
    int target = 0;
    std::from_chars(flags.data(), flags.data() + flags.size(), target);
    if (fits(target)) return true;
  }
  return false;
}

}  // namespace

void require_code_for(const Gpu& gpu, std::string_view build_flags) {
  const int own = 10 * gpu.major + gpu.minor;
  // Machine code serves later GPUs of its major version; PTX serves every later GPU.
  if (any_target(build_flags, "code=sm_", [&](int t) { return t / 10 == gpu.major && t <= own; }) ||
      any_target(build_flags, "code=compute_", [&](int t) { return t <= own; })) {
    return;
  }
  throw UnsupportedError(
      fmt::format("this LibTorch has no code for the {} (compute capability {}.{}); {}", gpu.name,
                  gpu.major, gpu.minor,
                  gpu.major < kVolta    ? kOldGpuRemedy
                  : gpu.major < kAmpere ? kCuda12Remedy
                                        : kCuda13Remedy));
}

void require_driver(int driver_version, int runtime_version) {
  if (driver_version / 1000 >= runtime_version / 1000) return;
  throw UnsupportedError(fmt::format(
      "the NVIDIA driver serves CUDA {}.{}, but this build needs CUDA {}; update the driver, or {}",
      driver_version / 1000, driver_version % 1000 / 10, runtime_version / 1000, kCuda12Remedy));
}

void require_precision(const Config& config, const std::optional<Gpu>& gpu) {
  if (!gpu || gpu->major >= kAmpere) return;
  if (config.precision == Precision::bf16) {
    throw UnsupportedError(fmt::format("the {} has no bf16; use --precision amp", gpu->name));
  }
  if (config.compression == Compression::bf16 && config.distributed()) {
    throw UnsupportedError(
        fmt::format("the {} has no bf16; use --grad-compression fp16", gpu->name));
  }
}

std::string effective_precision(Precision precision, const std::optional<Gpu>& gpu) {
  if (precision == Precision::fp16) return "fp16";
  if (precision == Precision::bf16) return "bf16";
  if (precision == Precision::fp64) return "fp64";
  // NVIDIA's libraries obey this variable, whatever PyTorch asks of them.
  const bool has_tf32 = gpu && gpu->major >= kAmpere && environment("NVIDIA_TF32_OVERRIDE") != "0";
  return precision == Precision::fp32 && has_tf32 ? "tf32" : "fp32";
}

}  // namespace ddpbench
