#include "importers/logs/steady_state.hpp"

#include <algorithm>

#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

/// Starts that cost less of an epoch than this cannot be told from the noise of single steps.
constexpr double kLeastStartShare = 0.005;

using LoggedEpochs = std::span<const LoggedEpoch>;

std::vector<LoggedEpoch> measure_epochs(std::span<StepLine> lines, const RunFacts& facts) {
  std::vector<LoggedEpoch> epochs;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto end = std::find_if(
        first, lines.end(), [&](const StepLine& line) { return line.at.epoch != first->at.epoch; });
    first->format->tally({first, end}, facts);
    epochs.push_back(measure_epoch({first, end}));
    first = end;
  }
  return epochs;
}

Figure time_before(const StepLine& line) { return line.from_start ? line.total_s : std::nullopt; }

/// A progress bar prints by the clock, so its first line may come some steps late.
bool starts_at_beginning(const LoggedEpoch& epoch) {
  return epoch.lines.front().done <= std::max<std::int64_t>(1, print_interval(epoch.lines)) + 1;
}

/// The stated length, unless the script leaves its epochs early.
std::int64_t steps_of_whole_epoch(LoggedEpochs epochs) {
  std::int64_t most = 0;
  for (const LoggedEpoch& epoch : epochs.first(epochs.size() - 1)) {
    const StepLine& last = epoch.lines.back();
    const bool ran_to_end = last.steps_per_epoch - last.done <= print_interval(epoch.lines);
    most = std::max({most, last.done, ran_to_end ? last.steps_per_epoch : 0});
  }
  return most;
}

std::optional<EpochStarts> find_epoch_starts(LoggedEpochs epochs, const SteadyState& steady) {
  const Figure step_ms = steady.elapsed.step_ms();
  if (!step_ms || steady.epoch_steps == 0) return std::nullopt;
  Elapsed starts;  // A "step" here is one start.
  double rounding_s = 0;
  for (const LoggedEpoch& epoch : epochs.subspan(1)) {
    const StepLine& first = epoch.lines.front();
    const Figure before_s = time_before(first);
    const bool early = starts_at_beginning(epoch) || 10 * first.done <= steady.epoch_steps;
    if (!before_s || !early) continue;
    const double per_ms = static_cast<double>(first.done) / 1000;
    Stretch extra{.steps = 1,
                  .seconds = *before_s - per_ms * epoch.elapsed.step_ms().value_or(*step_ms)};
    if (first.total_data_s) {
      extra.data_s = *first.total_data_s - per_ms * epoch.elapsed.data_ms().value_or(0);
    }
    starts.add(extra);
    rounding_s += first.rounding_s;
  }
  const double each_ms = starts.step_ms().value_or(0);
  const double cost_ms = each_ms / static_cast<double>(steady.epoch_steps);
  if (starts.seconds <= rounding_s || cost_ms < kLeastStartShare * *step_ms) return std::nullopt;
  EpochStarts found{
      .count = static_cast<int>(starts.steps), .seconds_each = each_ms / 1000, .cost_ms = cost_ms};
  if (const Figure data_ms = starts.data_ms())
    found.data_seconds_each = std::min(*data_ms, each_ms) / 1000;
  return found;
}

Figure untimed_between_epochs(LoggedEpochs epochs, const SteadyState& steady) {
  std::vector<double> gaps_s;
  for (std::size_t i = 1; i < epochs.size(); ++i) {
    const StepLine& last = epochs[i - 1].lines.back();
    const StepLine& first = epochs[i].lines.front();
    const Figure seconds = stamped_seconds(last, first);
    if (!seconds || time_before(first) || first.folded.epochs > 0) continue;
    const auto steps = static_cast<double>(steady.epoch_steps - last.done + first.done);
    gaps_s.push_back(*seconds - steps * steady.elapsed.step_ms().value_or(0) / 1000);
  }
  return gaps_s.empty() ? std::nullopt : Figure(lower_median(gaps_s));
}

void count_epoch(SteadyState& steady, const LoggedEpoch& epoch) {
  for (const Stretch& stretch : epoch.stretches) {
    steady.stretches.push_back(stretch);
    steady.elapsed.add(stretch);
  }
  steady.rounding_s += epoch.rounding_s;
  steady.data_rounding_s += epoch.data_rounding_s;
  steady.paused += epoch.paused;
  steady.includes_pauses = steady.includes_pauses || epoch.includes_pauses;
  steady.overruled.add({.steps = epoch.overruled.steps, .seconds = epoch.overruled.seconds});
  steady.dropped_epochs += epoch.lines.front().folded.epochs;
}

}  // namespace

SteadyState find_steady_state(std::span<StepLine> lines, const RunFacts& facts) {
  const std::vector<LoggedEpoch> epochs = measure_epochs(lines, facts);
  const LoggedEpoch& first = epochs.front();
  SteadyState steady{.epochs = static_cast<int>(epochs.size()),
                     .epoch_steps = steps_of_whole_epoch(epochs),
                     .early_steps = lines.front().done};
  if (starts_at_beginning(first)) steady.startup_s = steady.early_s = time_before(lines.front());
  LoggedEpochs counted = epochs;
  std::int64_t later_steps = 0;
  for (const LoggedEpoch& epoch : counted.subspan(1)) later_steps += epoch.elapsed.steps;
  if (later_steps > 0 && later_steps >= first.elapsed.steps) {
    counted = counted.subspan(1);
    const StepLine& resumed = counted.front().lines.front();
    const Figure resumed_s = time_before(resumed);
    steady.first_epoch = first.elapsed;
    steady.early_steps += first.elapsed.steps + resumed.done;
    steady.early_s = steady.early_s && resumed_s
                         ? Figure(*steady.early_s + first.elapsed.seconds + *resumed_s)
                         : std::nullopt;
  }
  for (const LoggedEpoch& epoch : counted) count_epoch(steady, epoch);
  for (std::size_t i = 0; 5 * i < steady.stretches.size(); ++i) steady.stretches[i].late = false;
  steady.epoch_starts = find_epoch_starts(epochs, steady);
  steady.untimed_s_per_epoch = untimed_between_epochs(epochs, steady);
  return steady;
}

}  // namespace ddpbench
