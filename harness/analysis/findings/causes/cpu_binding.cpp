#include "analysis/findings/causes/cpu_binding.hpp"

#include <fmt/core.h>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {

/// The detectors of the loader and of stragglers report it.
const Cause kCpuBindingCause = {.name = "cpu_binding",
                                .headline = "CPU binding leaves the loader too few cores",
                                .stage = Stage::data,
                                .in_prose = "CPU binding"};

void blame_binding(Finding& finding, const Result& result, const RankCpus& cpus) {
  finding.cause = kCpuBindingCause.name;
  finding.evidence += fmt::format(" The rank is bound to CPU{} {}, though its host has more.",
                                  cpus.affinity_cores == 1 ? "" : "s", cpus.affinity);
  finding.remedy = fmt::format(
      "Let the rank use more cores: pass --bind-to none to mpirun or --cpus-per-task to srun, {}.",
      is_own_run(result) ? "start without taskset, or, if the case leaves launched ranks idle, "
                           "pass --no-bind-cores"
                         : "or start without taskset");
  finding.flags.reset();
  finding.pytorch = "The same launcher options apply to a PyTorch job.";
}

}  // namespace ddpbench
