#pragma once

#include <vector>

#include "machine/nvml.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

struct GpuSample {
  double host_ms = 0;  ///< When the energy counter was read.
  Figure energy_j;
  GpuReading reading;
};

/// The GPU's part of the telemetry of a window of `seconds`. The samples fall just inside the
/// window, so the energy counter's difference is scaled from their span to the window's.
Telemetry summarize_samples(const std::vector<GpuSample>& samples, double seconds);

}  // namespace ddpbench
