#pragma once

#include <memory>
#include <optional>
#include <string>

#include "results/schema/machine.hpp"

namespace ddpbench {

/// Watches one GPU and this process during the measured steps. start and stop never wait for NVML,
/// so the training thread may call them at the very edges of those steps, any number of times.
class TelemetrySampler {
 public:
  /// May be slow, as it starts NVML. Without a GPU, or without NVML, only CPU use is measured.
  explicit TelemetrySampler(std::optional<std::string> pci_bus_id);
  ~TelemetrySampler();
  TelemetrySampler(const TelemetrySampler&) = delete;
  TelemetrySampler& operator=(const TelemetrySampler&) = delete;

  void start();
  Telemetry stop();

 private:
  class GpuWatcher;

  std::unique_ptr<GpuWatcher> gpu_;
  std::optional<double> started_ms_;
  double started_cpu_s_ = 0;
};

/// The most memory that this process has held in RAM since it started.
double peak_host_mib();

}  // namespace ddpbench
