#pragma once

#include <span>
#include <vector>

#include "ledger/intervals.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

struct RankLedger {
  double step_ms = 0;
  Ledger ledger;
  Figure data_copy_ms;
  Figure sync_bn_queued_ms;
  HostLead host_lead_ms;  ///< The longest lead within each phase.
};

struct StepLedger {
  std::vector<RankLedger> ranks;
  std::vector<Bucket> buckets;
  int sync_bn_collectives = 0;
};

/// Whether the ranks' intervals of one step can be paired, as make_ledger needs.
bool ran_same_collectives(std::span<const RankStep> ranks);

/// Splits one step of every rank into the ledger's parts.
///
/// Communication counts only where compute is blocked. Of each blocked interval, the shortest over
/// the ranks is communication, and a rank's excess is its wait for a peer. No clock is shared.
StepLedger make_ledger(std::span<const RankStep> ranks);

}  // namespace ddpbench
