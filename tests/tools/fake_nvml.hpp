#pragma once

#include <cstdint>
#include <optional>

namespace ddpbench {

enum class FakeNvml {
  working,
  no_driver,     ///< The library is there, but does not start.
  tight_lipped,  ///< Lists its GPUs and supports nothing else.
  lost_gpu,      ///< The first GPU has fallen off the bus.
  stuck,         ///< Reading the energy counter blocks until the mode changes.
};

/// One reading of a real GPU. The library answers "not supported" for what it lacks.
struct RecordedGpu {
  const char* name = nullptr;
  std::optional<unsigned> sm_clock_mhz;
  std::optional<unsigned> max_sm_clock_mhz;
  std::optional<unsigned> memory_clock_mhz;
  std::optional<unsigned> power_mw;
  std::optional<unsigned> power_limit_mw;
  std::optional<unsigned> default_power_limit_mw;
  std::optional<unsigned> temperature_c;
  std::optional<std::uint64_t> throttle_reasons;
  std::optional<unsigned> pcie_generation;
  std::optional<unsigned> max_pcie_generation;
  std::optional<unsigned> pcie_width;
  std::optional<unsigned> max_pcie_width;
};

void set_fake_nvml(FakeNvml mode);
/// Until it is called with null, every GPU gives this reading, which must live as long.
void replay_on_fake_nvml(const RecordedGpu* reading);
/// How many reads of the energy counter have begun.
int fake_nvml_energy_reads();

}  // namespace ddpbench
