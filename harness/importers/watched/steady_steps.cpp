#include "importers/watched/steady_steps.hpp"

#include <algorithm>
#include <map>

#include "ledger/statistics.hpp"
#include "results/schema/set_up_steps.hpp"

namespace ddpbench {
namespace {

/// Compiling and autotuning are over by then. A slow step that comes later is part of the job.
constexpr std::size_t kLastSlowStart = 30;
/// They are also over after this many steps in a row at the later pace.
constexpr std::size_t kSteadySteps = 10;
constexpr double kSlowStartFactor = 1.5;
constexpr double kStalledShareOfStep = 0.05;
constexpr double kStarvedShareOfTime = 0.02;

double busy_ms(const StepOutline& step) { return step.step_ms - step.data_wait_ms; }

std::size_t end_of_slow_start(std::span<const StepOutline> steps) {
  const std::size_t half = steps.size() / 2;
  std::vector<double> late_ms;
  for (const StepOutline& step : steps.subspan(half)) late_ms.push_back(busy_ms(step));
  std::ranges::sort(late_ms);
  const double slow_ms = kSlowStartFactor * percentile(late_ms, 0.95);
  std::size_t end = std::min<std::size_t>(kSetUpSteps, half);
  for (std::size_t i = end; i < std::min({half, kLastSlowStart, end + kSteadySteps}); ++i) {
    if (busy_ms(steps[i]) > slow_ms) end = i + 1;
  }
  return end;
}

bool is_starved(std::span<const StepOutline> steps) {
  double waited_ms = 0;
  double all_ms = 0;
  for (const StepOutline& step : steps) {
    waited_ms += step.data_wait_ms;
    all_ms += step.step_ms;
  }
  return waited_ms > kStarvedShareOfTime * all_ms;
}

}  // namespace

std::set<std::string> routine_interruptions(std::span<const StepOutline> steps) {
  std::map<std::string, std::size_t> counts;
  for (const StepOutline& step : steps) {
    for (const std::string& kind : step.interruptions) ++counts[kind];
  }
  std::set<std::string> routine;
  for (const auto& [kind, count] : counts) {
    if (count > 1 && 2 * count > steps.size() + 1 && kind != kProfiler) routine.insert(kind);
  }
  return routine;
}

std::vector<StepOutline> ordinary_steps(std::span<const StepOutline> steps,
                                        const std::set<std::string>& routine) {
  const auto matching = std::ranges::count_if(steps, &StepOutline::collectives_match);
  const bool usually_match = 2 * matching >= std::ssize(steps);
  std::vector<StepOutline> ordinary;
  for (const StepOutline& step : steps) {
    if (std::ranges::includes(routine, step.interruptions) &&
        step.collectives_match == usually_match) {
      ordinary.push_back(step);
    }
  }
  return ordinary;
}

std::size_t count_warmup_steps(std::span<const StepOutline> steps, int queued_batches) {
  if (steps.empty()) return 0;
  std::size_t warmup = end_of_slow_start(steps);
  if (queued_batches == 0 || !is_starved(steps.subspan(steps.size() / 2))) return warmup;
  // The queue lasts until the job first has to wait for a batch.
  while (warmup < steps.size() * 3 / 4 &&
         steps[warmup].data_wait_ms < kStalledShareOfStep * steps[warmup].step_ms) {
    ++warmup;
  }
  return warmup;
}

}  // namespace ddpbench
