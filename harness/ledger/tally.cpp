#include "ledger/tally.hpp"

#include <algorithm>

#include "ledger/statistics.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

// A wait for data is a stall when it passes both limits; taking a ready batch costs less.
constexpr double kStallMs = 1;
constexpr double kStallShareOfStep = 0.01;
// A host whose lead never reaches this share of a phase took about as long to launch the phase as
// the GPU took to run it. Phases under kNotableShareOfStep are not worth a warning.
constexpr double kHostBoundLeadShare = 0.1;
constexpr double kNotableShareOfStep = 0.1;
constexpr std::int64_t kShortRunSteps = 20;

void accumulate(Figure& sum, Figure value) {
  if (value) sum = sum.value_or(0) + *value;
}

std::vector<std::string> host_bound_phases(const RankResult& rank) {
  std::vector<std::string> phases;
  for (const auto& [part, lead] : {std::pair{Part::forward, rank.host_lead_ms.forward},
                                   std::pair{Part::backward, rank.host_lead_ms.backward},
                                   std::pair{Part::optimizer, rank.host_lead_ms.optimizer}}) {
    const double ms = rank.ledger_ms[part].value_or(0);
    if (lead && *lead < kHostBoundLeadShare * ms && ms > kNotableShareOfStep * *rank.step_ms.mean) {
      phases.emplace_back(name_of(part));
    }
  }
  return phases;
}

}  // namespace

std::vector<StepRow> Tally::add(const StepLedger& step) {
  ranks_.resize(step.ranks.size());
  std::vector<StepRow> rows;
  bool stalled = false;
  for (std::size_t r = 0; r < step.ranks.size(); ++r) {
    const RankLedger& rank = step.ranks[r];
    RankLedger& sums = ranks_[r].sums;
    ranks_[r].step_ms.push_back(rank.step_ms);
    sums.step_ms += rank.step_ms;
    for (std::size_t i = 0; i < kPartCount; ++i) accumulate(sums.ledger.ms[i], rank.ledger.ms[i]);
    accumulate(sums.data_copy_ms, rank.data_copy_ms);
    accumulate(sums.sync_bn_queued_ms, rank.sync_bn_queued_ms);
    accumulate(sums.host_lead_ms.forward, rank.host_lead_ms.forward);
    accumulate(sums.host_lead_ms.backward, rank.host_lead_ms.backward);
    accumulate(sums.host_lead_ms.optimizer, rank.host_lead_ms.optimizer);
    const double wait = rank.ledger[Part::data_wait].value_or(0);
    if (wait > std::max(kStallMs, kStallShareOfStep * rank.step_ms)) {
      stalled = true;
      longest_stall_ms_ = std::max(longest_stall_ms_, wait);
    }
    rows.push_back({steps_, static_cast<int>(r), rank.step_ms, rank.ledger});
  }
  stalled_steps_ += stalled ? 1 : 0;
  sync_bn_collectives_ = step.sync_bn_collectives;
  add_buckets(step);
  ++steps_;
  return rows;
}

void Tally::add_buckets(const StepLedger& step) {
  // Without warm-up the first step still has DDP's single initial bucket: keep the final layout.
  if (step.buckets.size() != bucket_sums_.size()) {
    bucket_sums_.assign(step.buckets.size(), {});
    bucket_steps_ = 0;
  }
  ++bucket_steps_;
  for (std::size_t i = 0; i < step.buckets.size(); ++i) {
    bucket_sums_[i].bytes = step.buckets[i].bytes;
    bucket_sums_[i].ready_ms += step.buckets[i].ready_ms;
    bucket_sums_[i].transfer_ms += step.buckets[i].transfer_ms;
  }
}

Figure Tally::per_step(Figure sum) const {
  return sum ? Figure(*sum / static_cast<double>(steps_)) : std::nullopt;
}

void Tally::fill_rank(const RankSums& rank, RankResult& out) const {
  out.step_ms = describe_steps(rank.step_ms);
  for (std::size_t i = 0; i < kPartCount; ++i)
    out.ledger_ms.ms[i] = per_step(rank.sums.ledger.ms[i]);
  out.data_copy_ms = per_step(rank.sums.data_copy_ms);
  out.sync_bn_queued_ms = per_step(rank.sums.sync_bn_queued_ms);
  const HostLead& lead = rank.sums.host_lead_ms;
  out.host_lead_ms = {per_step(lead.forward), per_step(lead.backward), per_step(lead.optimizer)};
  out.host_bound = host_bound_phases(out);
}

void Tally::fill_allreduce(Result& result) const {
  AllReduce& out = *result.allreduce;
  out.buckets.clear();
  out.bytes_per_step = 0;
  out.total_ms = 0;
  const auto count = static_cast<double>(bucket_steps_);
  for (const Bucket& sum : bucket_sums_) {
    out.buckets.push_back({sum.bytes, sum.ready_ms / count, sum.transfer_ms / count});
    out.bytes_per_step += sum.bytes;
    out.total_ms += out.buckets.back().transfer_ms;
  }
  out.exposed_ms = result.ranks[0].ledger_ms[Part::allreduce_exposed].value_or(0);
  if (sync_bn_collectives_ > 0) out.sync_bn_collectives = sync_bn_collectives_;
  const auto n = static_cast<double>(ranks_.size());
  if (n > 1 && out.total_ms > 0) {
    out.bus_gb_per_s =
        static_cast<double>(out.bytes_per_step) / out.total_ms / 1e6 * 2 * (n - 1) / n;
  }
}

void Tally::fill(Result& result, Figure samples_per_step, std::size_t round) const {
  Figure waited_ms;
  double elapsed_ms = 0;
  Figure worst_wait_ms;
  for (std::size_t r = 0; r < ranks_.size(); ++r) {
    RankResult& rank = result.ranks.at(r);
    fill_rank(ranks_[r], rank);
    if (!rank.host_bound.empty()) add_caveat(result, "host_bound");
    accumulate(waited_ms, rank.ledger_ms[Part::data_wait]);
    worst_wait_ms = std::max(worst_wait_ms, rank.ledger_ms[Part::data_wait]);
    elapsed_ms += *rank.step_ms.mean;
  }
  // The run lasts as long as its slowest rank.
  const RankSums& slowest = *std::max_element(
      ranks_.begin(), ranks_.end(),
      [](const RankSums& a, const RankSums& b) { return a.sums.step_ms < b.sums.step_ms; });
  Summary& summary = result.summary.value();
  summary.steps = steps_;
  summary.step_ms = describe_steps(slowest.step_ms);
  if (!samples_per_step) samples_per_step = summary.global_batch;
  if (samples_per_step && summary.step_ms.mean > 0) {
    summary.samples_per_s = 1000 * *samples_per_step / *summary.step_ms.mean;
    summary.samples_per_s_ci95 = throughput_interval(slowest.step_ms, *samples_per_step, round);
    if (summary.samples_per_s_ci95) summary.ci_basis = "blocks";
  }
  if (waited_ms) {
    summary.data_wait_ms = {*waited_ms / static_cast<double>(ranks_.size()), worst_wait_ms};
  }
  if (steps_ < kShortRunSteps) add_caveat(result, "short_run");
  if (result.allreduce) fill_allreduce(result);
  if (result.loader && waited_ms && elapsed_ms > 0) {
    result.loader->stall_share = *waited_ms / elapsed_ms;
    result.loader->stalled_steps = stalled_steps_;
    if (stalled_steps_ > 0) result.loader->longest_stall_ms = longest_stall_ms_;
  }
}

}  // namespace ddpbench
