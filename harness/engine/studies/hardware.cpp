#include "engine/studies/probes/hardware_timing.hpp"
#include "engine/studies/probes/probes.hpp"

namespace ddpbench {

int hardware_study(const Launch& launch, StudyConfig study, const OptionalPath& out, bool as_json) {
  apply_flags(study, {{"data", Setting(std::string("synthetic"))}});
  const auto measure = [&](Probe& probe) {
    probe.as_json = as_json;
    probe.edit([](Result& result) {
      // No model runs, so the settings of training say nothing.
      std::erase_if(result.config, [](const auto& entry) { return entry.first != "world_size"; });
      result.precision_effective.reset();
      result.workload.reset();
    });
    const auto rates = std::make_shared<MachineRates>(
        measure_machine_rates(probe.session, probe.rendezvous, probe.survey));
    probe.edit([&](Result& result) { result.rates = rates; });
  };
  return run_probe(
      "machine", "--measure", launch, study, out, [](const Probe&) {}, measure);
}

}  // namespace ddpbench
