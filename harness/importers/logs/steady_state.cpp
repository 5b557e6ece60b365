#include "importers/logs/steady_state.hpp"

#include <algorithm>

#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kStepsToSettle = 10;

std::optional<Stretch> stretch_between(const StepLine& from, const StepLine& to) {
  Stretch stretch{.steps = to.done - from.done, .last = &to, .late = from.done >= kStepsToSettle};
  const auto steps = static_cast<double>(stretch.steps);
  const bool printed = to.step_s && to.covers == stretch.steps;
  if (!printed && from.total_s && to.total_s) {
    stretch.basis = Stretch::Basis::totals;
    stretch.seconds = *to.total_s - *from.total_s;
  } else if (to.step_s) {
    stretch.basis = printed ? Stretch::Basis::printed : Stretch::Basis::sample;
    stretch.seconds = *to.step_s * steps;
  } else {
    return std::nullopt;
  }
  if (!printed && from.total_data_s && to.total_data_s) {
    stretch.data_s = *to.total_data_s - *from.total_data_s;
  } else if (to.data_s) {
    stretch.data_s = *to.data_s * steps;
  }
  return stretch;
}

struct Epoch {
  std::span<const StepLine> lines;
  std::vector<Stretch> stretches;
  Elapsed elapsed;
  double rounding_s = 0;
};

Epoch measure_epoch(std::span<const StepLine> lines) {
  Epoch epoch{.lines = lines};
  // Totals telescope, so only the ends of a row of them carry their rounding into the sum.
  double last_rounding_s = 0;
  bool in_row = false;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto stretch = stretch_between(lines[i - 1], lines[i]);
    if (!stretch) continue;
    epoch.stretches.push_back(*stretch);
    epoch.elapsed.add(*stretch);
    const bool from_totals = stretch->basis == Stretch::Basis::totals;
    if (from_totals) {
      epoch.rounding_s +=
          lines[i].rounding_s + (in_row ? -last_rounding_s : lines[i - 1].rounding_s);
      last_rounding_s = lines[i].rounding_s;
    }
    in_row = from_totals;
  }
  return epoch;
}

std::vector<Epoch> measure_epochs(std::span<StepLine> lines, const RunFacts& facts) {
  std::vector<Epoch> epochs;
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

}  // namespace

void Elapsed::add(const Stretch& stretch) {
  steps += stretch.steps;
  seconds += stretch.seconds;
  if (!stretch.data_s) return;
  data_steps += stretch.steps;
  data_s += *stretch.data_s;
}

Figure Elapsed::step_ms() const {
  if (steps == 0 || seconds <= 0) return std::nullopt;
  return 1000 * seconds / static_cast<double>(steps);
}

Figure Elapsed::data_ms() const {
  if (data_steps == 0) return std::nullopt;
  // Rounded means can put a wait of almost nothing below zero.
  return std::max(0.0, 1000 * data_s / static_cast<double>(data_steps));
}

SteadyState find_steady_state(std::span<StepLine> lines, const RunFacts& facts) {
  const std::vector<Epoch> epochs = measure_epochs(lines, facts);
  const Epoch& first = epochs.front();
  SteadyState steady{.epochs = static_cast<int>(epochs.size()),
                     .early_steps = lines.front().done,
                     .early_s = time_before(lines.front())};
  if (steady.early_steps <= std::max<std::int64_t>(1, print_interval(first.lines))) {
    steady.startup_s = steady.early_s;
  }
  std::span<const Epoch> counted = epochs;
  std::int64_t later_steps = 0;
  for (const Epoch& epoch : counted.subspan(1)) later_steps += epoch.elapsed.steps;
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
  for (const Epoch& epoch : counted) {
    steady.stretches.insert(steady.stretches.end(), epoch.stretches.begin(), epoch.stretches.end());
    steady.rounding_s += epoch.rounding_s;
  }
  for (std::size_t i = 0; 5 * i < steady.stretches.size(); ++i) steady.stretches[i].late = false;
  return steady;
}

}  // namespace ddpbench
