#include "analysis/findings/collectives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/traced.hpp"

namespace ddpbench {

bool mixes_waiting_with_transfer(const Result& result) {
  if (!result.traced || !has_ledger(result) || result.summary.value_or(Summary{}).world_size == 1)
    return false;
  return !result.traced->missing_ranks.empty() || !result.ranks.front().ledger_ms[Part::peer_wait];
}

bool reduces_gradients(const Result& result) {
  if (mixes_waiting_with_transfer(result)) return false;
  return has_ledger(result) && (result.allreduce || part_ms(result, Part::allreduce_exposed) > 0);
}

bool syncs_batch_norm(const Result& result) {
  if (mixes_waiting_with_transfer(result)) return false;
  return has_ledger(result) && ((result.allreduce && result.allreduce->sync_bn_collectives) ||
                                part_ms(result, Part::sync_bn) > 0);
}

double mutual_wait_ms(const Result& result) {
  double least_ms = std::numeric_limits<double>::max();
  for (const RankResult& rank : result.ranks) {
    least_ms = std::min(least_ms, part_ms(rank, Part::peer_wait) + part_ms(rank, Part::data_wait) -
                                      rank.data_copy_ms.value_or(0));
  }
  return std::max(0.0, least_ms - data_wait_cost_ms(result) - longest_paused_ms(result));
}

const Cause& cause_of_mutual_wait(const Result& result) {
  if (syncs_batch_norm(result)) return kSyncBnCause;
  return allreduce_finding(result).cost_ms >= mutual_wait_ms(result) ? kAllReduceCause
                                                                     : kStragglerCause;
}

Finding with_mutual_wait(Finding finding, const Result& result) {
  if (!has_cause(finding, cause_of_mutual_wait(result))) return finding;
  const double mutual_ms = mutual_wait_ms(result);
  finding.cost_ms = finding.cost_ms.value_or(0) + mutual_ms;
  if (mutual_ms >= 0.01 * step_ms_of(result)) {
    finding.evidence +=
        fmt::format(" The ranks also wait {:.1f} ms for each other in turn.", mutual_ms);
  }
  return finding;
}

}  // namespace ddpbench
