#include "analysis/findings/stalls.hpp"

#include <algorithm>

#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/log_stalls.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

std::optional<Stalls> from_ledger(const Result& result, const Summary& summary, double step_ms) {
  const double cost_ms = data_wait_cost_ms(result);
  // Without a warm-up, the first step's wait alone could pass for stalls.
  const double longest_pause_ms =
      summary.step_ms.max.value_or(step_ms) - summary.step_ms.p50.value_or(step_ms);
  const double other_cost_ms =
      cost_ms - longest_pause_ms / static_cast<double>(std::max<std::int64_t>(1, summary.steps));
  if (cost_ms < kAlarmShare * step_ms || other_cost_ms < kAlarmShare / 2 * step_ms) {
    return std::nullopt;
  }
  Stalls stalls = stalls_costing(cost_ms, step_ms);
  Finding finding = explain_data_wait(result, cost_ms);
  stalls.cause = &cause_of(finding);
  stalls.proven = true;
  stalls.evidence = std::move(finding.evidence);
  stalls.remedy = std::move(finding.remedy);
  // Where ranks share a device, or the loader's cores, one's idle time is another's working time.
  if (!has_caveat(result, "cpu") && !has_caveat(result, "shared_gpu")) {
    stalls.reachable_samples_per_s = rate_at_step(summary, step_ms - cost_ms);
    stalls.may_reach_more = result.watched != nullptr;
  }
  return stalls;
}

}  // namespace

Stalls stalls_costing(double cost_ms, double step_ms) {
  return {.lost_share = cost_ms / step_ms,
          .cost_ms = cost_ms,
          .remedy =
              "Give the loader more workers and CPU cores, or put the data on a faster disk. A run "
              "with "
              "no loader (--data synthetic) shows what is left to gain."};
}

Figure rate_at_step(const Summary& summary, double step_ms) {
  if (!summary.global_batch || step_ms <= 0) return std::nullopt;
  return 1000 * static_cast<double>(*summary.global_batch) / step_ms;
}

std::optional<Stalls> find_stalls(const Result& result) {
  if (!result.summary || result.source == Source::predicted) return std::nullopt;
  const Summary& summary = *result.summary;
  const double step_ms = summary.step_ms.mean.value_or(0);
  if (step_ms <= 0) return std::nullopt;
  if (!result.imported || has_ledger(result)) return from_ledger(result, summary, step_ms);
  return find_log_stalls(result);
}

}  // namespace ddpbench
