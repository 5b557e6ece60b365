#include <fmt/core.h>

#include <limits>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"

namespace ddpbench {
namespace {

Findings detect_interruptions(const Result& result) {
  const double validation_ms = outside_ms_per_step(result, "validation");
  const double checkpoint_ms = outside_ms_per_step(result, "checkpoints");
  const double all_ms = step_ms_of(result) + validation_ms + checkpoint_ms;
  if (validation_ms + checkpoint_ms <= 0) return {};
  Finding finding = new_finding(kInterruptionsCause, result);
  finding.cost_ms = validation_ms + checkpoint_ms;
  finding.evidence = fmt::format(
      "Validation took {:.0f}% of the time, and saving checkpoints {:.0f}%. Neither is part of the "
      "step time or the rate above.",
      100 * validation_ms / all_ms, 100 * checkpoint_ms / all_ms);
  return keep_costly({finding}, result);
}

}  // namespace

// The user chose how often to validate and to save, so this never outranks the verdict on the step.
const Cause kInterruptionsCause = {
    .name = "interruptions",
    .headline = "Validation and checkpoints add to the time",
    .detect = detect_interruptions,
    .advice = true,
    .minor_below_share = std::numeric_limits<double>::max(),
    .remedy = "If the real job does this as often, validate and save less often."};

}  // namespace ddpbench
