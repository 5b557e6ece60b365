#include "importers/logs/log_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "importers/logs/runs.hpp"
#include "importers/logs/steady_state.hpp"
#include "ledger/statistics.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kShortRun = 20;
/// Above 1, because the printed steps may be a sample that caught more than its share of stalls.
constexpr double kLongestDataShare = 1.5;

Figure to_ms(const Figure& seconds) { return seconds ? Figure(1000 * *seconds) : std::nullopt; }

bool differ_by_a_tenth(const Figure& ms, const Figure& usual_ms) {
  return ms && usual_ms && std::abs(*ms - *usual_ms) > 0.1 * *usual_ms;
}

std::optional<PrintedSteps> describe_printed(const std::vector<Stretch>& stretches) {
  std::vector<double> step_ms;
  std::vector<double> data_ms;
  PrintedSteps printed;
  for (const Stretch& stretch : stretches) {
    const StepLine& line = *stretch.last;
    // A window that reaches back to the first step still holds the start-up.
    if (!line.step_s || line.covers >= line.done) continue;
    step_ms.push_back(1000 * *line.step_s);
    if (line.data_s) data_ms.push_back(1000 * *line.data_s);
    printed.steps_each = line.covers;
  }
  if (step_ms.empty()) return std::nullopt;
  std::sort(step_ms.begin(), step_ms.end());
  printed.count = std::ssize(step_ms);
  printed.mean_ms = mean(step_ms);
  printed.min_ms = step_ms.front();
  printed.p25_ms = percentile(step_ms, 0.25);
  printed.p50_ms = percentile(step_ms, 0.5);
  printed.max_ms = step_ms.back();
  if (step_ms.size() > 1) printed.deviation_ms = std::sqrt(variance(step_ms));
  if (!data_ms.empty()) printed.data_ms = mean(data_ms);
  return printed;
}

/// Percentiles only when every step is printed: those of a sample would hide the stalls.
StepTimes describe_every_step(const std::vector<Stretch>& stretches) {
  std::vector<double> step_ms;
  for (const Stretch& stretch : stretches) {
    if (stretch.steps != 1 || stretch.basis != Stretch::Basis::printed) return {};
    step_ms.push_back(1000 * stretch.seconds);
  }
  return describe_steps(step_ms);
}

void warn_of_weak_figures(const SteadyState& steady, Result& result) {
  const Elapsed& all = steady.elapsed;
  Elapsed sampled;
  for (const Stretch& stretch : steady.stretches) {
    if (stretch.basis == Stretch::Basis::sample) sampled.add(stretch);
  }
  if (10 * sampled.steps > all.steps) add_caveat(result, "sampled_steps");
  if (all.steps < kShortRun) add_caveat(result, "short_run");
  if (all.seconds > 0 && steady.rounding_s > 0.01 * all.seconds) {
    result.warnings.push_back(
        fmt::format("The log's rounded figures leave the step time uncertain by up to {:.0f}%.",
                    100 * steady.rounding_s / all.seconds));
  }
  if (differ_by_a_tenth(steady.first_epoch.step_ms(), all.step_ms())) {
    result.warnings.push_back(fmt::format(
        "The first epoch, which is left out, took {:.1f} ms a step; the later ones took {:.1f} ms.",
        steady.first_epoch.step_ms().value_or(0), all.step_ms().value_or(0)));
  }
  if (2 * steady.overruled.steps > all.steps &&
      differ_by_a_tenth(steady.overruled.step_ms(), all.step_ms())) {
    result.warnings.push_back(fmt::format(
        "The script's own timer gives {:.1f} ms a step, but the time stamps give {:.1f} ms. The "
        "figures use the time stamps, because they cover all of the time.",
        steady.overruled.step_ms().value_or(0), all.step_ms().value_or(0)));
  }
}

void warn_of_time_outside_steps(const SteadyState& steady, Result& result) {
  if (steady.includes_pauses && steady.stretches.size() > 2) {
    result.warnings.emplace_back(
        "Validation or a checkpoint lies between most step lines, so the step time may include "
        "it.");
  }
  const double epoch_s =
      static_cast<double>(steady.epoch_steps) * steady.elapsed.step_ms().value_or(0) / 1000;
  if (steady.untimed_s_per_epoch > 0.1 * epoch_s) {
    result.warnings.push_back(fmt::format(
        "An epoch's steps take {:.0f} s, and another {:.0f} s pass between two epochs. The rate "
        "leaves that time out. It may be validation, a checkpoint, or loader workers that start "
        "again (set persistent_workers=True).",
        epoch_s, steady.untimed_s_per_epoch.value_or(0)));
  }
  if (steady.dropped_epochs > 0) {
    result.warnings.push_back(
        fmt::format("The log has {} epochs. The figures come from an even sample of {} of them.",
                    steady.epochs + steady.dropped_epochs, steady.epochs));
  }
}

/// A running mean late in an epoch hardly moves, so a few lines may say nothing of their own steps.
void forget_unresolved_data_wait(const SteadyState& steady, Summary& summary, Result& result) {
  const Elapsed& all = steady.elapsed;
  if (steady.data_rounding_s <= std::max(0.05 * all.seconds, 0.25 * all.data_s)) return;
  ImportedLog& log = result.imported.value();
  summary.data_wait_ms = {};
  log.late_data_ms.reset();
  result.warnings.push_back(fmt::format(
      "The log's rounded figures cannot resolve the data wait of these {} steps. Over the epoch so "
      "far it is {:.0f} ms a step.",
      all.steps, log.running_data_ms.value_or(0)));
}

void forget_impossible_data_wait(Result& result) {
  Summary& summary = result.summary.value();
  const double step_ms = summary.step_ms.mean.value_or(0);
  if (summary.data_wait_ms.mean.value_or(0) <= kLongestDataShare * step_ms) return;
  result.warnings.push_back(fmt::format(
      "The log's data times would be {:.0f} ms of a {:.0f} ms step, so they are not used. They may "
      "have another unit, add up several steps, or come from the slowest steps.",
      *summary.data_wait_ms.mean, step_ms));
  summary.data_wait_ms = {};
  ImportedLog& log = result.imported.value();
  log.late_data_ms = log.running_data_ms = std::nullopt;
  if (log.printed) log.printed->data_ms.reset();
  if (log.epoch_starts) log.epoch_starts->data_seconds_each.reset();
}

/// Spreads what an epoch loses at its start over its steps.
void add_epoch_starts(const std::vector<SteadyState>& ranks, Summary& summary, ImportedLog& log) {
  log.epoch_starts = ranks.front().epoch_starts;
  if (!log.epoch_starts) return;
  EpochStarts& starts = *log.epoch_starts;
  std::vector<double> data_ms;
  for (const SteadyState& rank : ranks) {
    const Figure seconds = rank.epoch_starts.value_or(EpochStarts{}).data_seconds_each;
    starts.data_seconds_each = std::max(starts.data_seconds_each, seconds);
    data_ms.push_back(starts.cost_ms * std::min(1.0, seconds.value_or(0) / starts.seconds_each));
  }
  const auto add = [](Figure& figure, double ms) {
    if (figure) *figure += ms;
  };
  add(summary.step_ms.mean, starts.cost_ms);
  add(summary.data_wait_ms.mean, mean(data_ms));
  add(summary.data_wait_ms.worst_rank, std::ranges::max(data_ms));
  if (summary.step_ms.max) {
    summary.step_ms.max = std::max(*summary.step_ms.max,
                                   summary.step_ms.p50.value_or(0) + 1000 * starts.seconds_each);
  }
}

/// The steady times of all ranks that log, or nothing if the time between their lines is unknown.
std::optional<Summary> summarise(const std::vector<SteadyState>& ranks, ImportedLog& log) {
  Summary summary;
  std::vector<Stretch> stretches;
  Elapsed all;
  for (const SteadyState& rank : ranks) {
    Elapsed own;
    Elapsed late;
    for (const Stretch& stretch : rank.stretches) {
      stretches.push_back(stretch);
      all.add(stretch);
      own.add(stretch);
      if (stretch.late) late.add(stretch);
    }
    summary.steps = own.steps;
    if (ranks.size() > 1) {
      summary.data_wait_ms.worst_rank = std::max(summary.data_wait_ms.worst_rank, own.data_ms());
    }
    log.late_step_ms = std::max(log.late_step_ms, late.step_ms());
    log.late_data_ms = std::max(log.late_data_ms, late.data_ms());
  }
  if (!all.step_ms() || ranks.front().rounding_s > ranks.front().elapsed.seconds / 2)
    return std::nullopt;
  summary.step_ms = describe_every_step(stretches);
  summary.step_ms.mean = all.step_ms();
  summary.data_wait_ms.mean = all.data_ms();
  log.printed = describe_printed(stretches);
  add_epoch_starts(ranks, summary, log);
  return summary;
}

/// What a single line says: the mean since its epoch began.
std::optional<Summary> summarise_from_start(const StepLine& line) {
  Elapsed all;
  if (line.done > 1 && line.from_start && line.total_s && line.rounding_s < *line.total_s / 2) {
    all.add({.steps = line.done, .seconds = *line.total_s, .data_s = line.total_data_s});
  }
  if (!all.step_ms()) return std::nullopt;
  return Summary{.steps = all.steps,
                 .step_ms = {.mean = all.step_ms()},
                 .data_wait_ms = {.mean = all.data_ms()}};
}

}  // namespace

void summarise_steps(const std::vector<StepLine>& steps, const RunFacts& facts, Result& result) {
  ImportedLog& log = result.imported.value();
  auto lines = lines_by_rank(steps);
  std::vector<SteadyState> ranks;
  ranks.reserve(lines.size());
  for (auto& own : lines) ranks.push_back(find_steady_state(own, facts));
  const SteadyState& steady = ranks.front();
  const StepLine& last = lines.front().back();
  log.logging_ranks = static_cast<int>(lines.size());
  log.epochs = steady.epochs + static_cast<int>(steady.dropped_epochs);
  log.first_step = lines.front().front().at.step;
  log.last_step = last.at.step;
  if (last.steps_per_epoch > 0) log.steps_per_epoch = last.steps_per_epoch;
  log.running_step_ms = to_ms(last.mean_step_s);
  log.running_data_ms = to_ms(last.mean_data_s);

  result.summary = summarise(ranks, log);
  if (!result.summary) {
    log.late_step_ms = log.late_data_ms = std::nullopt;
    result.summary = summarise_from_start(last);
    if (result.summary) add_caveat(result, "includes_startup");
    return;
  }
  if (steady.startup_s) result.startup_s.seconds.emplace_back("first_steps", *steady.startup_s);
  if (steady.early_s) result.warmup = {.steps = steady.early_steps, .seconds = *steady.early_s};
  if (steady.paused > 0) log.paused_intervals = steady.paused;
  warn_of_weak_figures(steady, result);
  warn_of_time_outside_steps(steady, result);
  forget_unresolved_data_wait(steady, *result.summary, result);
  forget_impossible_data_wait(result);
}

}  // namespace ddpbench
