#include "importers/logs/stretches.hpp"

#include <algorithm>
#include <cmath>

#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

using Basis = Stretch::Basis;

constexpr std::int64_t kStepsToSettle = 10;
constexpr double kSecondsPerDay = 86400;
constexpr double kFineShare = 0.01;
/// A stretch this long, and this many times slower than usual, is a job that was suspended.
constexpr double kLongPauseS = 600;
constexpr double kLongPauseFactor = 20;

Basis basis_of_printed(const StepLine& line, std::int64_t own_steps) {
  if (line.covers == own_steps) return Basis::printed;
  return line.covers > own_steps && line.covers < line.done ? Basis::window : Basis::sample;
}

std::optional<Stretch> stretch_between(const StepLine& from, const StepLine& to) {
  Stretch stretch{.steps = to.done - from.done,
                  .first = &from,
                  .last = &to,
                  .late = from.done >= kStepsToSettle};
  const std::int64_t own_steps = std::max<std::int64_t>(1, stretch.steps - to.folded.steps);
  const bool printed = to.step_s && to.covers == stretch.steps;
  if (!printed && from.total_s && to.total_s) {
    stretch.basis = Basis::totals;
    stretch.seconds = *to.total_s - *from.total_s;
  } else if (to.step_s) {
    stretch.basis = basis_of_printed(to, own_steps);
    stretch.seconds = to.folded.seconds + *to.step_s * static_cast<double>(own_steps);
  } else if (const Figure seconds = stamped_seconds(from, to)) {
    stretch.basis = Basis::stamps;
    stretch.seconds = *seconds;
  } else {
    return std::nullopt;
  }
  if (!printed && from.total_data_s && to.total_data_s) {
    stretch.data_from_totals = true;
    stretch.data_s = *to.total_data_s - *from.total_data_s;
  } else if (to.data_covers >= to.done) {
    return stretch;
  } else if (to.data_s && to.folded.data_s > 0) {
    stretch.data_s = to.folded.data_s + *to.data_s * static_cast<double>(own_steps);
  } else if (to.data_s) {
    stretch.data_s = *to.data_s * static_cast<double>(stretch.steps);
  }
  return stretch;
}

/// Differences telescope, so only the ends of a row of them carry their rounding into the sum.
double rounding_of(const std::vector<Stretch>& stretches, double StepLine::*rounding_s,
                   const auto& is_difference) {
  double sum = 0;
  const StepLine* row_end = nullptr;
  for (const Stretch& stretch : stretches) {
    if (!is_difference(stretch)) continue;
    const double before_s = stretch.first->*rounding_s;
    sum += stretch.last->*rounding_s + (stretch.first == row_end ? -before_s : before_s);
    row_end = stretch.last;
  }
  return sum;
}

double step_rounding_of(const std::vector<Stretch>& stretches) {
  return rounding_of(stretches, &StepLine::rounding_s,
                     [](const Stretch& each) { return each.basis == Basis::totals; }) +
         rounding_of(stretches, &StepLine::stamp_rounding_s,
                     [](const Stretch& each) { return each.basis == Basis::stamps; });
}

void leave_out_pauses(LoggedEpoch& epoch) {
  std::vector<Stretch>& stretches = epoch.stretches;
  const std::size_t count = stretches.size();
  const auto is_marked = [](const Stretch& stretch) { return stretch.last->after_pause; };
  epoch.includes_pauses = 2 * std::ranges::count_if(stretches, is_marked) > std::ssize(stretches);
  if (!epoch.includes_pauses) std::erase_if(stretches, is_marked);
  std::vector<double> step_s;
  for (const Stretch& stretch : stretches) {
    const Figure seconds = stamped_seconds(*stretch.first, *stretch.last);
    if (seconds) step_s.push_back(*seconds / static_cast<double>(stretch.steps));
  }
  if (!step_s.empty()) {
    const double usual_s = lower_median(step_s);
    std::erase_if(stretches, [&](const Stretch& stretch) {
      const double seconds = stamped_seconds(*stretch.first, *stretch.last).value_or(0);
      const double usual_stretch_s = usual_s * static_cast<double>(stretch.steps);
      // A stall that the script timed itself is no suspension.
      const bool untimed = stretch.basis == Basis::stamps || stretch.seconds < seconds / 2;
      return seconds < -1 || (untimed && usual_s > 0 &&
                              seconds > std::max(kLongPauseS, kLongPauseFactor * usual_stretch_s));
    });
  }
  epoch.paused = static_cast<std::int64_t>(count - stretches.size());
}

/// The same stretches by their time stamps. Empty if those are missing, or mark the moments at
/// which buffered output was collected: most lines then follow each other at once.
std::vector<Stretch> by_stamps(std::vector<Stretch> stretches) {
  std::size_t instant = 0;
  for (Stretch& stretch : stretches) {
    const Figure seconds = stamped_seconds(*stretch.first, *stretch.last);
    if (!seconds) return {};
    if (*seconds + 2 * stretch.last->stamp_rounding_s < 0.02 * stretch.seconds) ++instant;
    stretch.seconds = *seconds;
    stretch.basis = Basis::stamps;
  }
  if (2 * instant > stretches.size()) stretches.clear();
  return stretches;
}

Elapsed sum_of(const std::vector<Stretch>& stretches) {
  Elapsed sum;
  for (const Stretch& stretch : stretches) sum.add(stretch);
  return sum;
}

/// Late in an epoch the totals are coarse. Printed means that leave out no step then say more.
void prefer_windows_to_coarse_totals(std::vector<Stretch>& stretches) {
  const auto is_covered = [](const Stretch& stretch) {
    const StepLine& line = *stretch.last;
    return line.step_s && line.covers >= stretch.steps && line.covers < line.done;
  };
  if (step_rounding_of(stretches) <= kFineShare * sum_of(stretches).seconds ||
      !std::ranges::all_of(stretches, is_covered)) {
    return;
  }
  for (Stretch& stretch : stretches) {
    if (stretch.basis != Basis::totals) continue;
    stretch.basis = Basis::window;
    stretch.seconds = *stretch.last->step_s * static_cast<double>(stretch.steps);
  }
}

void weigh_stamps(LoggedEpoch& epoch) {
  std::vector<Stretch> stamped = by_stamps(epoch.stretches);
  const Elapsed own = sum_of(epoch.stretches);
  const double stamped_s = sum_of(stamped).seconds;
  if (stamped_s <= 0) return;
  const double own_rounding_s = step_rounding_of(epoch.stretches);
  const double stamp_rounding_s = step_rounding_of(stamped);
  const bool sampled = std::ranges::any_of(
      epoch.stretches, [](const Stretch& stretch) { return stretch.basis == Basis::sample; });
  const bool agree = std::abs(own.seconds - stamped_s) <=
                     own_rounding_s + stamp_rounding_s + kFineShare * stamped_s;
  const bool finer = sampled ? stamp_rounding_s <= kFineShare * stamped_s
                             : own_rounding_s > std::max(stamp_rounding_s, kFineShare * stamped_s);
  if (agree ? finer : epoch.lines.front().format->trusts_stamps || (sampled && finer)) {
    // A mean since the start of training makes no claim about these steps.
    const StepLine& last = epoch.lines.back();
    if (!agree && last.covers < last.done) epoch.overruled = own;
    epoch.stretches = std::move(stamped);
  } else if (agree && sampled && stamp_rounding_s <= 0.1 * stamped_s) {
    // The stamps show that no stall lies between the printed steps.
    for (Stretch& stretch : epoch.stretches) {
      if (stretch.basis == Basis::sample) stretch.basis = Basis::window;
    }
  }
}

}  // namespace

void Elapsed::add(const Stretch& stretch) {
  steps += stretch.steps;
  seconds += stretch.seconds;
  if (!stretch.data_s) return;
  data_steps += stretch.steps;
  data_s += *stretch.data_s;
}

Figure Elapsed::step_ms() const {
  constexpr double kShortestStepS = 1e-9;
  if (steps == 0 || seconds < kShortestStepS * static_cast<double>(steps)) return std::nullopt;
  return 1000 * seconds / static_cast<double>(steps);
}

Figure Elapsed::data_ms() const {
  if (data_steps == 0) return std::nullopt;
  // Rounded means can put a wait of almost nothing below zero.
  return std::max(0.0, 1000 * data_s / static_cast<double>(data_steps));
}

Figure stamped_seconds(const StepLine& from, const StepLine& to) {
  if (!from.stamp_s || !to.stamp_s) return std::nullopt;
  const double seconds = *to.stamp_s - *from.stamp_s;
  return seconds < -kSecondsPerDay / 2 ? seconds + kSecondsPerDay : seconds;
}

LoggedEpoch measure_epoch(std::span<const StepLine> lines) {
  LoggedEpoch epoch{.lines = lines};
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (const auto stretch = stretch_between(lines[i - 1], lines[i])) {
      epoch.stretches.push_back(*stretch);
    }
  }
  if (lines.front().format->trusts_stamps) leave_out_pauses(epoch);
  prefer_windows_to_coarse_totals(epoch.stretches);
  weigh_stamps(epoch);
  epoch.elapsed = sum_of(epoch.stretches);
  epoch.rounding_s = step_rounding_of(epoch.stretches);
  epoch.data_rounding_s = rounding_of(epoch.stretches, &StepLine::data_rounding_s,
                                      [](const Stretch& each) { return each.data_from_totals; });
  return epoch;
}

}  // namespace ddpbench
