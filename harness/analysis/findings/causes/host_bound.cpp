#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/traced.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A trace shows the idle time itself. The rank that waits least for the others sets the pace.
Findings traced_host_wait(const Result& result) {
  const auto waited_ms = [&](const RankResult& rank) -> Figure {
    const auto own = std::ranges::find(result.traced->ranks, rank.rank, &TracedRank::rank);
    return own == result.traced->ranks.end() ? std::nullopt : own->host_wait_ms;
  };
  const RankResult& last = *std::ranges::min_element(
      result.ranks, {}, [](const RankResult& rank) { return part_ms(rank, Part::peer_wait); });
  Finding finding = new_finding(kHostBoundCause, result);
  finding.cost_ms = waited_ms(last);
  if (!finding.cost_ms) return {};
  finding.ranks.clear();
  for (const RankResult& rank : result.ranks) {
    if (waited_ms(rank) >= *finding.cost_ms / 2) finding.ranks.push_back(rank.rank);
  }
  finding.evidence = fmt::format(
      "Rank {}'s GPU stood idle for {:.1f} ms of each {:.1f} ms step, because the host had not "
      "launched its next work. The profiler slows the host, so the job may lose less without it.",
      last.rank, *finding.cost_ms, step_ms_of(result));
  if (!last.ledger_ms[Part::data_wait]) {
    finding.evidence += " The trace shows no DataLoader, so the host may have waited for data.";
  }
  finding.remedy =
      "Launch fewer kernels, with torch.compile or CUDA graphs. Avoid calls that make the host "
      "wait "
      "for the GPU, such as .item(). Or use a larger batch, which changes the training. A faster "
      "GPU "
      "would not help.";
  return keep_costly({finding}, result);
}

Findings detect_host_bound(const Result& result) {
  if (result.traced && has_ledger(result) && host_bound_ranks(result).empty()) {
    return traced_host_wait(result);
  }
  const std::vector<int> ranks = host_bound_ranks(result);
  if (!computes_on_gpu(result) || ranks.empty()) return {};
  const RankResult& worst = *std::max_element(
      result.ranks.begin(), result.ranks.end(),
      [](const RankResult& a, const RankResult& b) { return host_bound_ms(a) < host_bound_ms(b); });
  Finding finding = new_finding(kHostBoundCause, result);
  finding.ranks = ranks;
  finding.evidence = fmt::format(
      "Rank {}'s GPU ran its kernels as soon as the host launched them in {}: {:.1f} ms of each "
      "{:.1f} ms step.",
      worst.rank, join(worst.host_bound, ", "), host_bound_ms(worst), step_ms_of(result));
  finding.remedy =
      fmt::format("Use a larger batch, which changes the training{}. A faster GPU would not help.",
                  is_tuned(result) ? "" : ", or launch less with CUDA graphs");
  recommend(finding, larger_batch(result, 4));
  return {finding};
}

}  // namespace

const Cause kHostBoundCause = {
    .name = "host_bound",
    .headline = "The GPU waits for the CPU to launch its work",
    .detect = detect_host_bound,
    .stage = Stage::compute,
    .remedy = "Use a larger batch, which changes the training.",
    .why_no_cost = "One run cannot show how much of that the GPU stood idle."};

}  // namespace ddpbench
