#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// What the hardware does by itself, apart from any model.
namespace ddpbench {

struct DeviceRates {
  int rank = 0;
  /// A large matrix product, by effective precision: fp32, tf32, fp16 or bf16.
  std::map<std::string, double> matrix_tflops;
  Figure memory_gb_per_s;  ///< Bytes read plus bytes written by a copy within the device.
  Figure launch_us;        ///< One of many tiny operations in a row.
  Figure copy_gb_per_s;    ///< From pinned memory to the GPU, while the host's other ranks wait.
};

struct HostRates {
  std::string host;
  int ranks = 0;
  int workers = 0;             ///< The loader threads of all its ranks.
  Figure decode_images_per_s;  ///< Of all its ranks, on the generated JPEG files.
  std::optional<std::int64_t> allreduce_bytes;
  Figure allreduce_bus_gb_per_s;  ///< Among this host's ranks.
};

struct MachineRates {
  std::vector<DeviceRates> devices;
  std::vector<HostRates> hosts;
  double seconds = 0;  ///< What measuring them took.
};

}  // namespace ddpbench
