#include "importers/watched/watched_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// The recorder thins out its file when it has this many steps, or sooner if they are long.
constexpr std::int64_t kThinningWindow = 31;
/// A loader that delivers two thirds of what the job needs takes this many queues to fall behind.
constexpr int kQueuesToShowStarving = 3;
constexpr std::size_t kMostRanksNamed = 16;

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

}  // namespace

void add_watched_warnings(Result& result, const WatchedJob& job,
                          const std::vector<RankFacts>& ranks,
                          const std::vector<StepOutline>& measured) {
  warn_of_missing_ranks(result, job.missing_ranks);
  warn_of_recorders(result, ranks);
  if (!result.summary) return;
  if (!job.loader) add_caveat(result, "loader_not_seen");
  if (ranks.front().batch_from_input == true) add_caveat(result, "batch_from_input");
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
