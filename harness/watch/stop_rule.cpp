#include "watch/stop_rule.hpp"

#include <algorithm>
#include <cmath>

#include "importers/watched/steady_steps.hpp"
#include "importers/watched/watch_folder.hpp"
#include "results/schema/set_up_steps.hpp"

namespace ddpbench {
namespace {

/// The recorder keeps at least this many steps of a long job, spread over all of it.
constexpr std::int64_t kFewestKeptSteps = 4000;
/// A rank looks for the request four times a second, and its host may run ahead of its GPU.
constexpr double kNoticeMs = 1000;

}  // namespace

std::optional<StopPlan> plan_stop(const std::filesystem::path& folder, const StopRule& rule,
                                  bool with_epoch_starts) {
  const std::vector<RankFacts> ranks = read_rank_facts(folder);
  const std::vector<StepOutline> all = outline_steps(folder, ranks);
  std::set<std::string> routine = routine_interruptions(all);
  if (with_epoch_starts) routine.insert(kEpochStarts);
  const std::vector<StepOutline> steps = ordinary_steps(all, routine);
  if (steps.empty()) return std::nullopt;

  // Nothing shows a full queue, so its batches are first given the time to run out.
  const int queued = ranks.front().loader ? ranks.front().loader->queued_batches : 0;
  const std::size_t warmup =
      std::max<std::size_t>(kSetUpSteps + 2 * queued, count_warmup_steps(steps, queued));
  const auto round = static_cast<std::int64_t>(rule.whole_rounds ? steps_per_round(ranks[0]) : 1);
  std::int64_t count = 0;
  double total_ms = 0;
  for (std::size_t first = steps.size(); first-- > warmup;) {
    total_ms += steps[first].step_ms;
    const std::int64_t span = steps.back().number - steps[first].number + 1;
    const bool enough = ++count >= rule.steps || (count >= kFewestKeptSteps && span >= rule.steps);
    const bool in_round = span > round && span % round != 0 && count < kFewestKeptSteps;
    if (!enough || in_round ||
        total_ms * static_cast<double>(span) < 1000 * rule.seconds * static_cast<double>(count)) {
      continue;
    }
    const double step_ms = std::max(0.01, total_ms / static_cast<double>(count));
    const std::int64_t latest = std::max(all.back().number, ranks.front().steps);
    return StopPlan{{steps[first].number, steps.back().number},
                    latest + 1 + std::llround(std::ceil(kNoticeMs / step_ms))};
  }
  return std::nullopt;
}

}  // namespace ddpbench
