#include "importers/watched/watched_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "results/schema/caveats.hpp"
#include "results/schema/set_up_steps.hpp"

namespace ddpbench {
namespace {

/// The recorder thins out its file when it has this many steps, or sooner if they are long.
constexpr std::int64_t kThinningWindow = 31;
/// A loader that delivers two thirds of what the job needs takes this many queues to fall behind.
constexpr int kQueuesToShowStarving = 3;
constexpr std::size_t kMostRanksNamed = 16;
constexpr double kLeastShareOfBatch = 0.75;
/// Of the measured time.
constexpr double kSlowWarmupShare = 0.1;
constexpr double kLeastSlowWarmupMs = 500;

void warn_of_missing_ranks(Result& result, const std::vector<int>& missing) {
  if (missing.empty()) return;
  add_caveat(result, "missing_ranks");
  const auto named = std::span(missing).first(std::min(missing.size(), kMostRanksNamed));
  result.warnings.push_back(fmt::format(
      "Rank{} {}{} wrote nothing. On another host, --out must be on a file system that the hosts "
      "share, and the launcher must pass PYTHONPATH on. `python -I`, -E and -S also skip the "
      "recorder. The rate assumes the same batch on all ranks.",
      missing.size() == 1 ? "" : "s", fmt::join(named, ", "),
      missing.size() > named.size() ? " and others" : ""));
}

void warn_of_recorders(Result& result, const std::vector<RankFacts>& ranks) {
  const auto failed = std::ranges::find(ranks, "error", &RankFacts::ended);
  if (failed != ranks.end()) {
    result.warnings.push_back(
        fmt::format("Recording stopped early on rank {}, so later steps are not measured: {}",
                    failed->rank, failed->reason.value_or("")));
  }
  if (std::ranges::any_of(ranks, &RankFacts::restarted)) {
    result.warnings.emplace_back(
        "The command started training more than once. These figures are for the last time.");
  }
}

/// As in PPO or data echoing. A loader that fetches ahead also has steps without a batch, but its
/// mean is still the whole batch.
bool batches_span_steps(const Summary& summary, const std::vector<StepOutline>& measured) {
  if (!summary.samples_per_s || !summary.batch_size) return false;
  const double per_step = *summary.samples_per_s * summary.step_ms.mean.value_or(0) / 1000;
  const auto batches = static_cast<double>(*summary.batch_size * summary.world_size.value_or(1));
  const auto idle = std::ranges::count(measured, Figure(0), &StepOutline::samples);
  return idle > 1 && per_step < kLeastShareOfBatch * batches;
}

void warn_of_counts(Result& result, const std::vector<RankFacts>& ranks,
                    const std::vector<StepOutline>& measured) {
  const Summary& summary = result.summary.value();
  if (ranks.front().batch_from_input == true) add_caveat(result, "batch_from_input");
  if (batches_span_steps(summary, measured)) {
    add_caveat(result, "batch_spans_steps");
  } else if (ranks.front().batch_differs_from_input == true) {
    add_caveat(result, "batch_differs_from_input");
  }
  if (summary.tokens_per_s) add_caveat(result, "padding_counted");
}

}  // namespace

void warn_of_slow_warmup(Result& result, std::span<const StepOutline> warmup,
                         std::span<const StepOutline> measured) {
  double measured_ms = 0;
  for (const StepOutline& step : measured) measured_ms += step.step_ms;
  if (measured.empty()) return;
  const double mean_ms = measured_ms / static_cast<double>(measured.size());
  double extra_ms = 0;
  for (const StepOutline& step : warmup) {
    if (step.number > kSetUpSteps) extra_ms += step.step_ms - mean_ms;
  }
  // A long job keeps only some of its steps.
  const auto span = static_cast<double>(measured.back().number - measured.front().number + 1);
  if (extra_ms < std::max(kLeastSlowWarmupMs, kSlowWarmupShare * span * mean_ms)) return;
  result.warnings.push_back(fmt::format(
      "The rate leaves out the first {} steps, which lost {:.1f} s to stalls or to warming up. "
      "Only {:.1f} s were measured after them. Watch the job for longer to see whether that "
      "recurs.",
      measured.front().number, extra_ms / 1000, span * mean_ms / 1000));
}

void add_watched_warnings(Result& result, const WatchedJob& job,
                          const std::vector<RankFacts>& ranks,
                          const std::vector<StepOutline>& measured) {
  warn_of_missing_ranks(result, job.missing_ranks);
  warn_of_recorders(result, ranks);
  if (!result.summary) return;
  if (!job.loader) add_caveat(result, "loader_not_seen");
  warn_of_counts(result, ranks, measured);
  if (job.loader && job.total_steps < kQueuesToShowStarving * job.loader->queued_batches) {
    add_caveat(result, "prefetched_batches");
  }
  const auto far_apart = [](const StepOutline& a, const StepOutline& b) {
    return b.number - a.number > kThinningWindow;
  };
  if (std::ranges::adjacent_find(measured, far_apart) != measured.end()) {
    add_caveat(result, "thinned_steps");
  }
  if (!measured.front().collectives_match) {
    result.warnings.emplace_back(
        "The ranks run different collectives, as in pipeline parallelism. Communication and waits "
        "for peers are not measured: they are part of forward, backward and other.");
  }
  if (!result.summary->samples_per_s) {
    result.warnings.emplace_back(
        "The batch size was not seen, so there is a step time but no rate. Call "
        "ddpbench.step(samples=N) at the end of each step to give it.");
  }
}

}  // namespace ddpbench
