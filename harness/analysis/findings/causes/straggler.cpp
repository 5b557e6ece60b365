#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/causes/cpu_binding.hpp"
#include "analysis/findings/collectives.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"

namespace ddpbench {
namespace {

/// Healthy GPUs of one model differ by a few percent.
constexpr double kLeastSlowdown = 0.05;
/// A slow rank that costs less of the step is not worth a search.
constexpr double kLeastStepShare = 0.02;

Finding ranks_late_in_turn(const Result& result) {
  Finding finding = new_finding(kStragglerCause, result);
  if (!reduces_gradients(result) || !has_cause(finding, cause_of_mutual_wait(result)))
    return finding;
  const double mutual_ms = mutual_wait_ms(result);
  finding.cost_ms = mutual_ms;
  finding.evidence = fmt::format(
      "The ranks are late in turn: each waits at least {:.1f} ms of each {:.1f} ms step for "
      "another.",
      mutual_ms, step_ms_of(result));
  finding.remedy = "Look for other work on the host, and give each rank cores of its own.";
  if (setting_of(result, "bind_cores") == "false") finding.flags = "--bind-cores";
  finding.pytorch = "OMP_NUM_THREADS=1, and no more workers than each rank has cores";
  return finding;
}

/// A pause falls into any part of the step, collectives included, so the ledger alone would blame
/// the link or the loader for it.
Finding paused_ranks(const Result& result) {
  const double paused_ms = longest_paused_ms(result);
  Finding finding{.cause = std::string(kStragglerCause.name),
                  .cost_ms = paused_ms,
                  .remedy =
                      "Find what stops the process: signals, a debugger or profiler, a container's "
                      "CPU quota, swapping, or a busy hypervisor."};
  for (const RankResult& rank : result.ranks) {
    if (rank.paused_ms.value_or(0) < paused_ms / 2) continue;
    finding.ranks.push_back(rank.rank);
    if (rank.paused_ms != paused_ms) continue;
    finding.evidence =
        fmt::format("Rank {}'s whole process stood still for {:.1f} ms of each {:.1f} ms step.",
                    rank.rank, paused_ms, step_ms_of(result));
  }
  return finding;
}

/// Ranks whose own work keeps the others waiting, unless throttling already says why.
Finding slow_ranks(const Result& result) {
  const Findings throttling = kThrottlingCause.detect(result);
  const std::vector<int> throttled =
      throttling.empty() ? std::vector<int>{} : throttling.front().ranks;
  double fastest_ms = work_ms(result.ranks.front());
  double longest_wait_ms = 0;
  for (const RankResult& rank : result.ranks) {
    fastest_ms = std::min(fastest_ms, work_ms(rank));
    longest_wait_ms = std::max(longest_wait_ms, part_ms(rank, Part::peer_wait));
  }
  const auto excess_ms = [&](const RankResult& rank) {
    if (std::ranges::count(throttled, rank.rank) > 0) return 0.0;
    // A slow rank delays the others only by as much as they wait longer than it does.
    return std::min(work_ms(rank) - fastest_ms - rank.paused_ms.value_or(0),
                    longest_wait_ms - part_ms(rank, Part::peer_wait));
  };
  const RankResult& worst = *std::ranges::max_element(result.ranks, {}, excess_ms);
  Finding finding = new_finding(kStragglerCause, result);
  finding.cost_ms = excess_ms(worst);
  finding.evidence = fmt::format(
      "Rank {}'s own work takes {:.1f} ms a step and the fastest rank's {:.1f} ms. Other ranks "
      "wait up to {:.1f} ms for it.",
      worst.rank, work_ms(worst), fastest_ms, longest_wait_ms);
  finding.ranks.clear();
  for (const RankResult& rank : result.ranks) {
    if (excess_ms(rank) >= excess_ms(worst) / 2) finding.ranks.push_back(rank.rank);
  }
  if (has_caveat(result, "cpu")) finding.remedy = "Look for another process on this rank's cores.";
  if (result.watched) {
    finding.remedy =
        "Check whether your script gives this rank more to do, such as longer samples or work that "
        "only this rank does. " +
        finding.remedy;
  }
  if (is_bound(result, worst)) blame_binding(finding, result, *cpus_of(result, worst));
  return finding;
}

/// How far the mean step may be off by chance, as a share of it: half the width of the rate's
/// interval. A run without a rate has only the spread of its fifths. 1 if neither is known.
double step_noise(const Result& result) {
  const Summary summary = result.summary.value_or(Summary{});
  if (summary.samples_per_s_ci95 && summary.samples_per_s) {
    const auto [low, high] = *summary.samples_per_s_ci95;
    return (high - low) / 2 / *summary.samples_per_s;
  }
  const std::vector<double>& fifths = result.ranks.front().step_ms_by_fifth;
  if (fifths.empty()) return 1;
  return (std::ranges::max(fifths) - std::ranges::min(fifths)) / step_ms_of(result);
}

/// Whether a slow rank's cost exceeds both the usual spread of GPUs and this run's noise.
bool beyond_noise(double cost_ms, const Result& result) {
  return cost_ms >= kLeastSlowdown * (busiest_work_ms(result) - cost_ms) &&
         cost_ms > std::max(step_noise(result), kLeastStepShare) * step_ms_of(result);
}

/// Some ranks wait for their batches, too briefly for a finding on the loader, and the others wait
/// for them.
std::optional<Finding> ranks_late_for_data(const Result& result) {
  if (!result.summary || find_stalls(result)) return std::nullopt;
  const double cost_ms = uneven_data_wait_ms(result);
  if (!beyond_noise(cost_ms, result)) return std::nullopt;
  Finding finding = explain_data_wait(result, cost_ms);
  if (finding.ranks.size() == result.ranks.size()) return std::nullopt;
  finding.cause = kStragglerCause.name;
  return finding;
}

Findings detect_stragglers(const Result& result) {
  if (!has_ledger(result)) return {};
  Findings findings = keep_costly({ranks_late_in_turn(result), paused_ranks(result)}, result);
  const Finding slow = slow_ranks(result);
  const double cost_ms = slow.cost_ms.value_or(0);
  if (cost_ms >= kAlarmShare * step_ms_of(result) || beyond_noise(cost_ms, result))
    findings.push_back(slow);
  if (const auto late = ranks_late_for_data(result)) findings.push_back(*late);
  return findings;
}

}  // namespace

const Cause kStragglerCause = {
    .name = "straggler",
    .headline = "A slow rank holds up the others",
    .detect = detect_stragglers,
    .stage = Stage::other_ranks,
    .minor_below_share = kLeastStepShare,
    .remedy =
        "Look for another process on this rank's GPU or cores. Swap the GPUs' order with "
        "CUDA_VISIBLE_DEVICES to see whether the delay follows the card."};

}  // namespace ddpbench
