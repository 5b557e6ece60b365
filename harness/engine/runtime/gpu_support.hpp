#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/config.hpp"

namespace ddpbench {

struct Gpu {
  int index = 0;  ///< Among those that this process sees.
  std::string name;
  std::string uuid;
  std::string pci_bus_id;
  int major = 0;
  int minor = 0;
  double memory_mib = 0;
};

/// Throws UnsupportedError, with the remedy, unless LibTorch has code that runs on the GPU.
/// `build_flags` holds nvcc's `code=sm_80` and `code=compute_90` flags.
void require_code_for(const Gpu& gpu, std::string_view build_flags);

/// Throws UnsupportedError, with the remedy, if the driver is too old for the CUDA runtime. Both
/// are in CUDA's encoding: 13000 is 13.0.
void require_driver(int driver_version, int runtime_version);

/// Throws UnsupportedError if the GPU lacks the precision or the compression's type.
void require_precision(const Config& config, const std::optional<Gpu>& gpu);

/// The arithmetic that convolutions really use: `fp32` is TF32 on GPUs that have it.
std::string effective_precision(Precision precision, const std::optional<Gpu>& gpu);

}  // namespace ddpbench
