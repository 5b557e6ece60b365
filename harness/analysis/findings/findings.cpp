#include "analysis/findings/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/gpu_findings.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"
#include "ledger/statistics.hpp"
#include "results/schema/caveats.hpp"
#include "results/schema/set_up_steps.hpp"

namespace ddpbench {
namespace {

using Findings = std::vector<Finding>;

/// A pause falls into any part of the step, collectives included, so the ledger alone would blame
/// the link or the loader for it.
Finding paused_ranks(const Result& result) {
  const double paused_ms = longest_paused_ms(result);
  Finding finding{.cause = "straggler",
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

/// Ranks whose own work keeps the others waiting, unless a finding already says why.
Finding slow_ranks(const Result& result, const Findings& known) {
  std::vector<double> all_ms;
  double longest_wait_ms = 0;
  for (const RankResult& rank : result.ranks) {
    all_ms.push_back(work_ms(rank));
    longest_wait_ms = std::max(longest_wait_ms, part_ms(rank, Part::peer_wait));
  }
  const double fastest_ms = *std::min_element(all_ms.begin(), all_ms.end());
  const auto excess_ms = [&](const RankResult& rank) {
    for (const Finding& finding : known) {
      if (finding.cause == "throttling" &&
          std::count(finding.ranks.begin(), finding.ranks.end(), rank.rank) > 0) {
        return 0.0;
      }
    }
    // A rank with idle time to spare holds nobody up.
    return std::min(work_ms(rank) - fastest_ms - rank.paused_ms.value_or(0),
                    longest_wait_ms - part_ms(rank, Part::peer_wait));
  };
  const RankResult& worst = *std::max_element(
      result.ranks.begin(), result.ranks.end(),
      [&](const RankResult& a, const RankResult& b) { return excess_ms(a) < excess_ms(b); });
  Finding finding{
      .cause = "straggler",
      .cost_ms = excess_ms(worst),
      .evidence = fmt::format("Rank {}'s own work takes {:.1f} ms a step and the fastest rank's "
                              "{:.1f} ms. Other ranks wait up to {:.1f} ms for it.",
                              worst.rank, work_ms(worst), fastest_ms, longest_wait_ms),
      .remedy =
          "Look for another process on this rank's GPU or cores. Swap the GPUs' order with "
          "CUDA_VISIBLE_DEVICES to see whether the delay follows the card."};
  for (const RankResult& rank : result.ranks) {
    if (excess_ms(rank) >= excess_ms(worst) / 2) finding.ranks.push_back(rank.rank);
  }
  if (is_bound(result, worst)) blame_binding(finding, *cpus_of(result, worst));
  return finding;
}

/// The time that every rank waits for some other one, and that neither data nor pauses explain.
double mutual_wait_ms(const Result& result) {
  double least_ms = std::numeric_limits<double>::max();
  for (const RankResult& rank : result.ranks) {
    least_ms = std::min(least_ms, part_ms(rank, Part::peer_wait) + part_ms(rank, Part::data_wait) -
                                      rank.data_copy_ms.value_or(0));
  }
  return std::max(0.0, least_ms - data_wait_cost_ms(result) - longest_paused_ms(result));
}

/// Over a link with latency, ranks leave a collective at different times and then wait for each
/// other in the next. So mutual waiting belongs to the collectives where those are slow, or many.
Findings communication(const Result& result) {
  if (!result.allreduce) return {};
  Findings findings = {allreduce_finding(result)};
  if (result.allreduce->sync_bn_collectives) findings.push_back(sync_bn_finding(result));
  const double mutual_ms = mutual_wait_ms(result);
  Finding& last = findings.back();
  if (last.cause == "sync_bn" || last.cost_ms >= mutual_ms) {
    last.cost_ms = last.cost_ms.value_or(0) + mutual_ms;
    if (mutual_ms >= 0.01 * step_ms_of(result)) {
      last.evidence +=
          fmt::format(" The ranks also wait {:.1f} ms for each other in turn.", mutual_ms);
    }
    return findings;
  }
  findings.push_back(
      {.cause = "straggler",
       .ranks = all_ranks(result),
       .cost_ms = mutual_ms,
       .evidence = fmt::format("The ranks are late in turn: each waits at least {:.1f} ms of each "
                               "{:.1f} ms step for another.",
                               mutual_ms, step_ms_of(result)),
       .remedy = "Look for other work on the host, and give each rank cores of its own.",
       .flags = setting_of(result, "bind_cores") == "false"
                    ? std::optional<std::string>("--bind-cores")
                    : std::nullopt,
       .pytorch = "OMP_NUM_THREADS=1, and no more workers than each rank has cores"});
  return findings;
}

/// Slow early steps, or set-up work, among the measured ones.
Finding warmup(const Result& result, const Summary& summary) {
  constexpr double kSteadyShare = 0.05;
  Finding finding{.cause = "warmup",
                  .ranks = all_ranks(result),
                  .remedy = "Warm up for longer: this rate is below that of a long job.",
                  .flags = "--warmup auto",
                  .pytorch = "Leave the first steps out of the timing."};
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

Finding compute(const Result& result) {
  double busiest_ms = 0;
  for (const RankResult& rank : result.ranks) busiest_ms = std::max(busiest_ms, work_ms(rank));
  Finding finding{
      .cause = "compute",
      .ranks = all_ranks(result),
      .evidence = fmt::format("Forward, backward and the optimizer take {:.1f} ms of each "
                              "{:.1f} ms step, and no other cause was found to cost a tenth.",
                              busiest_ms, step_ms_of(result)),
      .remedy = "None is needed."};
  if (has_caveat(result, "host_bound") || setting_of(result, "sync_bn") == "true") {
    finding.evidence +=
        " That time includes any waits for the host and SyncBatchNorm kernels. One run cannot show "
        "their cost.";
    finding.remedy = "`ddpbench diagnose` measures that cost.";
  }
  return finding;
}

Findings from_log(const Result& result) {
  const auto stalls = find_stalls(result);
  if (!stalls) return {};
  Finding finding{stalls->cause, {}, stalls->cost_ms, stalls->evidence, stalls->remedy};
  if (finding.cause == "loader") finding.pytorch = "DataLoader(num_workers=...) (timm: --workers)";
  return {finding};
}

}  // namespace

Finding allreduce_finding(const Result& result) {
  const AllReduce transfer = result.allreduce.value_or(AllReduce{});
  const double exposed_ms = part_ms(result, Part::allreduce_exposed);
  const double broadcast_ms = part_ms(result, Part::broadcast);
  Finding finding{
      .cause = "allreduce",
      .ranks = all_ranks(result),
      .cost_ms = std::max(0.0, exposed_ms + broadcast_ms - longest_paused_ms(result)),
      .evidence = fmt::format("Reducing {:.4g} MB of gradients takes {:.1f} ms{}, and backward "
                              "leaves {:.1f} ms of each "
                              "{:.1f} ms step exposed. The buffer broadcast takes {:.1f} ms.",
                              static_cast<double>(transfer.bytes_per_step) / 1e6, transfer.total_ms,
                              transfer.bus_gb_per_s ? fmt::format(" (bus bandwidth {:.3g} GB/s)",
                                                                  *transfer.bus_gb_per_s)
                                                    : "",
                              exposed_ms, step_ms_of(result), broadcast_ms),
      .remedy =
          "Check the links with `ddpbench allreduce --pairs`. If they are as fast as they can be, "
          "compress the gradients or accumulate several passes; both change the arithmetic."};
  if (setting_of(result, "grad_compression") == "none") {
    recommend(finding, {{"grad_compression", std::string("fp16")}});
  }
  return finding;
}

Finding sync_bn_finding(const Result& result) {
  const double blocked_ms = part_ms(result, Part::sync_bn);
  Finding finding{
      .cause = "sync_bn",
      .ranks = all_ranks(result),
      .cost_ms = std::max(0.0, blocked_ms - longest_paused_ms(result)),
      .evidence = fmt::format(
          "SyncBatchNorm's {} collectives block every rank for {:.1f} ms of each {:.1f} ms step.",
          result.allreduce.value_or(AllReduce{}).sync_bn_collectives.value_or(0), blocked_ms,
          step_ms_of(result)),
      .remedy =
          "Use each rank's own BatchNorm statistics if its batch is large enough. That changes the "
          "arithmetic."};
  recommend(finding, {{"sync_bn", false}});
  return finding;
}

void rank_findings(std::vector<Finding>& findings, const Result& result) {
  const double alarm_ms = kAlarmShare * step_ms_of(result);
  const auto weight = [&](const Finding& finding) {
    const bool slight = finding.cost_ms ? *finding.cost_ms < alarm_ms : finding.cause == "link";
    return std::pair{!slight, finding.cost_ms};
  };
  std::erase_if(findings, [](const Finding& finding) { return finding.cause == "compute"; });
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return weight(a) > weight(b); });
  if (findings.empty() || !weight(findings.front()).first) {
    findings.insert(findings.begin(), compute(result));
  }
}

std::vector<Finding> find_causes(const Result& result) {
  if (!result.summary || step_ms_of(result) <= 0 || result.source == Source::predicted ||
      has_caveat(result, "shared_gpu")) {
    return {};
  }
  if (result.imported) return from_log(result);
  if (part_ms(result, Part::forward) <= 0) return {};

  Findings findings = hardware_findings(result);
  Findings suspects = communication(result);
  suspects.insert(suspects.end(), {paused_ranks(result), slow_ranks(result, findings),
                                   warmup(result, *result.summary)});
  if (const auto stalls = find_stalls(result)) {
    suspects.push_back(explain_data_wait(result, stalls->cost_ms));
  }
  for (Finding& suspect : suspects) {
    if (suspect.cost_ms >= kAlarmShare * step_ms_of(result)) findings.push_back(std::move(suspect));
  }
  for (Finding& finding : setting_findings(result)) findings.push_back(std::move(finding));
  rank_findings(findings, result);
  return findings;
}

std::vector<Finding> findings_of(const Result& result) {
  return result.findings.empty() ? find_causes(result) : result.findings;
}

const Result* typical_run(const Case& measured) {
  std::vector<std::pair<double, const Result*>> by_loss;
  for (const Result* run : measured.runs) {
    double lost_ms = 0;
    for (const Finding& finding : findings_of(*run)) lost_ms += finding.cost_ms.value_or(0);
    by_loss.emplace_back(lost_ms, run);
  }
  std::stable_sort(by_loss.begin(), by_loss.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  return by_loss.empty() ? nullptr : by_loss[by_loss.size() / 2].second;
}

}  // namespace ddpbench
