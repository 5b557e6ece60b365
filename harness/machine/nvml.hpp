#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "machine/nvml_interface.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

/// One GPU at one moment.
struct GpuReading {
  Figure sm_clock_mhz;
  Figure memory_clock_mhz;
  Figure power_w;
  Figure temperature_c;
  std::optional<std::uint64_t> throttle_reasons;  ///< NVML's bit mask.
  std::optional<int> pcie_generation;
  std::optional<int> pcie_width;
};

/// NVIDIA's management library, loaded at run time so that the program also starts where there is
/// no driver. Whatever it cannot answer comes back empty. Any thread may call it.
class Nvml {
 public:
  using Device = nvml::Device;

  explicit Nvml(const char* library = "libnvidia-ml.so.1");
  ~Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  std::optional<std::string> driver() const;
  /// Every GPU that this user may open, whatever CUDA_VISIBLE_DEVICES says. Bus ids are written as
  /// CUDA writes them: "0000:3B:00.0". `numa_node` is left empty.
  std::vector<GpuInfo> gpus() const;

  /// How many more GPUs the driver counts, but cannot open for any user. Empty without a driver.
  std::optional<int> lost_gpus() const;

  /// By bus id, because CUDA and NVML number the GPUs differently.
  std::optional<Device> find(const std::string& pci_bus_id) const;
  GpuReading read(Device device) const;
  /// Used since the driver was loaded.
  Figure energy_j(Device device) const;

 private:
  template <class Signature, class... Arguments>
  std::optional<nvml::Enum> status_of(nvml::Function<Signature> function,
                                      Arguments... arguments) const;
  template <class Signature, class... Arguments>
  bool call(nvml::Function<Signature> function, Arguments... arguments) const;
  template <class Value, class Signature, class... Arguments>
  std::optional<Value> get(nvml::Function<Signature> function, Arguments... arguments) const;

  GpuInfo describe(Device device) const;
  std::optional<int> active_nvlinks(Device device) const;
  std::optional<std::vector<int>> peers_of(Device device, const std::vector<Device>& all,
                                           nvml::Enum capability) const;

  void* library_ = nullptr;  ///< Null when NVML is missing or did not start.
};

}  // namespace ddpbench
