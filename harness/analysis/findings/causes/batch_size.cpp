#include <fmt/core.h>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/gpu_settings.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

/// The optimizer's time does not grow with the batch.
Findings detect_small_batch(const Result& result) {
  const Settings changes = larger_batch(result, 2);
  if (!gpu_sets_the_pace(result) || changes.empty()) return {};
  const double optimizer_ms = part_ms(result, Part::optimizer);
  Finding finding = new_finding(kBatchSizeCause, result);
  finding.cost_ms = optimizer_ms;
  finding.evidence = fmt::format(
      "The optimizer takes {:.1f} ms of each {:.1f} ms step, however few {} the step has.",
      optimizer_ms, step_ms_of(result), unit_of(result));
  recommend(finding, changes);
  return keep_costly({finding}, result);
}

}  // namespace

const Cause kBatchSizeCause = {.name = "batch_size",
                               .headline = "The batch is small",
                               .detect = detect_small_batch,
                               .stage = Stage::compute,
                               .advice = true,
                               .remedy = "Use a larger batch, which changes the training."};

}  // namespace ddpbench
