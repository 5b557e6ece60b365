#include "analysis/findings/causes/compute.hpp"

#include <fmt/core.h>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {

const Cause kComputeCause = {.name = "compute",
                             .headline = "Most of the step is computing",
                             .stage = Stage::compute,
                             .advice = true,
                             .remedy = "None is needed."};

Finding compute_finding(const Result& result) {
  Finding finding = new_finding(kComputeCause, result);
  finding.evidence = fmt::format(
      "Forward, backward and the optimizer take {:.1f} ms of each {:.1f} ms step, and no other "
      "cause was found to cost a tenth.",
      busiest_work_ms(result), step_ms_of(result));
  if (has_caveat(result, "loader_not_seen")) {
    finding.evidence += " No DataLoader was seen, so forward includes any time spent on loading.";
    finding.remedy =
        "If the job loads data in another way, time that yourself before you trust this.";
  }
  if (!has_caveat(result, "host_bound") && setting_of(result, "sync_bn") != "true") return finding;
  finding.evidence += " That time includes any waits for the host and SyncBatchNorm kernels.";
  if (result.diagnosis) return finding;
  finding.evidence += " One run cannot show their cost.";
  finding.remedy = "`ddpbench diagnose` measures that cost.";
  return finding;
}

}  // namespace ddpbench
