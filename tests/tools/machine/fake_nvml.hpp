#pragma once

namespace ddpbench {

enum class FakeNvml {
  working,
  no_driver,     ///< The library is there, but does not start.
  tight_lipped,  ///< Lists its GPUs and supports nothing else.
  stuck,         ///< Reading the energy counter blocks until the mode changes.
};

void set_fake_nvml(FakeNvml mode);
/// How many reads of the energy counter have begun.
int fake_nvml_energy_reads();

}  // namespace ddpbench
