#include "analysis/findings/causes/compute.hpp"

#include <fmt/core.h>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/disputed_stage.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {

const Cause kComputeCause = {.name = "compute",
                             .headline = "Most of the step is computing",
                             .stage = Stage::compute,
                             .advice = true,
                             .remedy = "None is needed."};

Finding compute_finding(const Result& result) {
  Finding finding = new_finding(kComputeCause, result);
  finding.evidence =
      fmt::format("Forward, backward and the optimizer take {:.1f} ms of each {:.1f} ms step",
                  busiest_work_ms(result), step_ms_of(result));
  if (const WaterfallStage* stage = disputed_stage(result)) {
    finding.evidence += fmt::format(
        ". The experiments and the ledger disagree on {}, which may cost a tenth or more.",
        stage_in_words(*stage));
    finding.remedy = "Diagnose again with a larger --budget, while nothing else uses the machine.";
    return finding;
  }
  finding.evidence += is_often_interrupted(result)
                          ? ". Validation and checkpoints come on top of that."
                          : ", and no other cause was found to cost a tenth.";
  if (has_caveat(result, "loader_not_seen")) {
    finding.evidence +=
        " No DataLoader was seen in the training thread, so forward includes any loading time.";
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
