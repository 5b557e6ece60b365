#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"
#include "ledger/statistics.hpp"
#include "results/schema/set_up_steps.hpp"

namespace ddpbench {
namespace {

/// Slow early steps, or set-up work, among the measured ones.
Finding warmup_finding(const Result& result, const Summary& summary) {
  constexpr double kSteadyShare = 0.05;
  Finding finding = new_finding(kWarmupCause, result);
  finding.flags = "--warmup auto";
  finding.pytorch = "Leave the first steps out of the timing.";
  if (result.warmup && result.warmup->steps < kSetUpSteps && summary.steps > 1) {
    const double median_ms = summary.step_ms.p50.value_or(0);
    const double longest_ms = summary.step_ms.max.value_or(median_ms);
    finding.cost_ms = (longest_ms - median_ms) / static_cast<double>(summary.steps);
    finding.evidence = fmt::format(
        "The measured steps include set-up work: the longest took {:.1f} ms, the median {:.1f} ms.",
        longest_ms, median_ms);
  }
  const std::vector<double>& fifths = result.ranks.front().step_ms_by_fifth;
  if (fifths.size() != 5 || *std::max_element(fifths.begin(), fifths.end()) > fifths[0] ||
      std::abs(fifths[3] - fifths[4]) > kSteadyShare * fifths[4] ||
      finding.cost_ms >= mean(fifths) - fifths[4] - longest_paused_ms(result)) {
    return finding;
  }
  finding.cost_ms = mean(fifths) - fifths[4] - longest_paused_ms(result);
  finding.evidence = fmt::format(
      "The median step fell from {:.1f} ms in the first fifth of the run to {:.1f} ms in the last.",
      fifths[0], fifths[4]);
  if (result.warmup)
    finding.flags = fmt::format("--warmup {}", result.warmup->steps + summary.steps);
  return finding;
}

Findings detect_short_warmup(const Result& result) {
  if (!has_ledger(result) || !result.summary) return {};
  return keep_costly({warmup_finding(result, *result.summary)}, result);
}

}  // namespace

const Cause kWarmupCause = {.name = "warmup",
                            .headline = "The warm-up was too short",
                            .detect = detect_short_warmup,
                            .remedy = "Warm up for longer: this rate is below that of a long job."};

}  // namespace ddpbench
