#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/collectives.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

Findings detect_sync_bn(const Result& result) {
  if (!syncs_batch_norm(result)) return {};
  return keep_costly({with_mutual_wait(sync_bn_finding(result), result)}, result);
}

}  // namespace

const Cause kSyncBnCause = {.name = "sync_bn",
                            .headline = "SyncBatchNorm slows the step",
                            .detect = detect_sync_bn,
                            .stage = Stage::sync_bn,
                            .remedy =
                                "Use each rank's own BatchNorm statistics if its batch is large "
                                "enough. That changes the arithmetic."};

Finding sync_bn_finding(const Result& result) {
  const double blocked_ms = part_ms(result, Part::sync_bn);
  const std::optional<int> count = result.allreduce.value_or(AllReduce{}).sync_bn_collectives;
  Finding finding = new_finding(kSyncBnCause, result);
  finding.cost_ms = std::max(0.0, blocked_ms - longest_paused_ms(result));
  finding.evidence = fmt::format(
      "SyncBatchNorm's {}collectives block every rank for {:.1f} ms of each {:.1f} ms step.",
      count ? fmt::format("{} ", *count) : "", blocked_ms, step_ms_of(result));
  recommend(finding, {{"sync_bn", false}});
  return finding;
}

}  // namespace ddpbench
