#include "importers/logs/general/settle_times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "importers/logs/meters.hpp"
#include "importers/logs/stretches.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A time without a unit that is this large could be in milliseconds.
constexpr double kDoubtfulSeconds = 30;

/// How one figure changes from each line of a rank to its next.
struct Trend {
  std::int64_t pairs = 0;
  std::int64_t rises = 0;
  std::int64_t falls = 0;
  double change = 0;  ///< The sum of the rises.
  double steps = 0;

  void add(const Figure& difference, std::int64_t over_steps) {
    if (!difference) return;
    ++pairs;
    rises += *difference > 0 ? 1 : 0;
    falls += *difference < 0 ? 1 : 0;
    change += std::max(0.0, *difference);
    steps += static_cast<double>(over_steps);
  }
  bool runs_on() const { return rises > 0 && 20 * falls <= pairs; }
  double per_step() const { return steps > 0 ? change / steps : 0; }
};

struct TimeEvidence {
  Trend time;
  Trend clock;
  double usual_time = 0;
  double usual_gap = 1;     ///< Steps between two lines.
  double stamped_step = 0;  ///< The usual step by the clock; 0 without one.
};

TimeEvidence gather_evidence(const std::vector<StepLine>& steps) {
  TimeEvidence evidence;
  std::vector<double> times;
  std::vector<double> gaps;
  std::vector<double> stamped;
  std::map<std::optional<int>, const StepLine*> latest;
  for (const StepLine& line : steps) {
    const StepLine* before = std::exchange(latest[line.rank], &line);
    if (before == nullptr || before->at.epoch != line.at.epoch || before->at.step >= line.at.step)
      continue;
    const std::int64_t gap = line.at.step - before->at.step;
    gaps.push_back(static_cast<double>(std::max<std::int64_t>(1, gap - line.folded.steps)));
    if (line.step_s && before->step_s) {
      times.push_back(*line.step_s);
      evidence.time.add(*line.step_s - *before->step_s, gap);
    }
    const Figure seconds = stamped_seconds(*before, line);
    evidence.clock.add(seconds, gap);
    if (seconds) stamped.push_back(*seconds / static_cast<double>(gap));
  }
  if (!times.empty()) evidence.usual_time = lower_median(times);
  if (!gaps.empty()) evidence.usual_gap = lower_median(gaps);
  if (!stamped.empty()) evidence.stamped_step = lower_median(stamped);
  if (evidence.stamped_step <= 0) evidence.stamped_step = evidence.clock.per_step();
  return evidence;
}

[[noreturn]] void refuse_time_field(const std::string& name) {
  throw InputError(fmt::format(
      "its field {0} is ambiguous. Pass --time-field {1} if it is one step's time, "
      "--interval-field "
      "{1} if it is the time since the line before, or --clock-field {1} if it counts on from some "
      "start",
      in_quotes(name), name));
}

[[noreturn]] void refuse_unit(const std::string& name, double value) {
  throw InputError(
      fmt::format("its field {} has no unit, and {:g} a step could be seconds or milliseconds: "
                  "pass --time-unit s or --time-unit ms",
                  in_quotes(name), value));
}

bool is_running_clock(const StepSeries& series, const TimeEvidence& evidence) {
  if (series.time_kind < TimeKind::any || series.dialect->mean != Dialect::Mean::unknown)
    return false;
  const StepLine& last = series.store.steps.back();
  if (!evidence.time.runs_on() || last.mean_step_s) return false;
  if (series.time_kind == TimeKind::elapsed) return true;
  // A clock that started with the steps has gone as far as their number says.
  const double value = last.step_s.value_or(0);
  const double expected = evidence.time.per_step() * static_cast<double>(last.at.step + 1);
  if (2 * evidence.time.rises < evidence.time.pairs && value < kDoubtfulSeconds) return false;
  if (expected < 0.2 * value && value * series.time_unit_s.value_or(1) < kDoubtfulSeconds)
    return false;
  if (evidence.time.pairs >= 4 || (evidence.time.pairs >= 2 && expected >= 0.8 * value))
    return true;
  if (evidence.stamped_step > 0)
    return evidence.time.per_step() > evidence.stamped_step / 2 &&
           value > 2 * evidence.stamped_step;
  refuse_time_field(series.names.time);
}

/// A spreadsheet may save a date as days since 1900. As seconds, such a clock would hardly move.
Figure unit_of_serial_date(const Figure& first, const Trend& trend) {
  const bool is_date =
      first > 40000 && first < 60000 && trend.change < 100 && trend.per_step() < 0.002;
  return is_date ? Figure(86400) : std::nullopt;
}

void use_time_as_clock(StepSeries& series, const TimeEvidence& evidence,
                       const Figure& given_unit_s) {
  Figure unit_s = series.time_unit_s ? series.time_unit_s : given_unit_s;
  if (!unit_s) unit_s = unit_of_serial_date(series.store.steps.front().step_s, evidence.time);
  const bool has_clock = !series.names.clock.empty();
  if (!has_clock && !unit_s && evidence.time.per_step() >= kDoubtfulSeconds) {
    refuse_unit(series.names.time, evidence.time.per_step());
  }
  for (StepLine& line : series.store.steps) {
    if (!has_clock) {
      line.stamp_s = line.step_s.value_or(0) * unit_s.value_or(1);
      line.stamp_rounding_s = series.time_rounding * unit_s.value_or(1);
    }
    line.step_s.reset();
  }
  if (!has_clock) series.names.clock = series.names.time;
  series.names.time.clear();
  series.time_unit_s = unit_s;
}

void settle_clock(StepSeries& series, TimeEvidence& evidence, const Figure& given_unit_s) {
  if (series.names.clock.empty()) return;
  // Stamps that stand still come from whatever collected the output.
  const bool usable = evidence.clock.runs_on();
  const Figure date_unit_s =
      unit_of_serial_date(series.store.steps.front().stamp_s, evidence.clock);
  const double unit_s = series.clock_unit_s ? 1 : date_unit_s.value_or(given_unit_s.value_or(1));
  if (usable && !series.clock_unit_s && !given_unit_s &&
      evidence.stamped_step >= kDoubtfulSeconds) {
    refuse_unit(series.names.clock, evidence.stamped_step);
  }
  for (StepLine& line : series.store.steps) {
    line.stamp_s = usable && line.stamp_s ? Figure(*line.stamp_s * unit_s) : std::nullopt;
    line.stamp_rounding_s *= unit_s;
  }
  evidence.stamped_step *= usable ? unit_s : 0;
  if (!usable) series.names.clock.clear();
}

/// Picks the unit and meaning that the time stamps confirm, if they confirm any.
bool settle_by_stamps(StepSeries& series, const TimeEvidence& evidence) {
  if (evidence.stamped_step <= 0) return false;
  const bool may_be_interval = series.time_kind >= TimeKind::any && evidence.usual_gap > 1;
  for (const bool interval : {false, true}) {
    for (const double unit_s :
         {series.time_unit_s.value_or(1), series.time_unit_s.value_or(1e-3)}) {
      const double step_s = evidence.usual_time * unit_s / (interval ? evidence.usual_gap : 1);
      const double ratio = step_s / evidence.stamped_step;
      if ((interval && !may_be_interval) || ratio < 0.6 || ratio > 1.5) continue;
      series.time_unit_s = unit_s;
      series.time_kind = interval ? TimeKind::interval : TimeKind::step;
      return true;
    }
  }
  return false;
}

/// A mean since the start falls on every line, as a slow first step counts for less and less.
bool looks_like_running_mean(const std::vector<StepLine>& steps) {
  constexpr std::size_t kTellingLines = 8;
  if (steps.size() < kTellingLines || steps.front().mean_step_s) return false;
  const auto first = std::span(steps).first(kTellingLines);
  const auto stops_falling = [](const StepLine& a, const StepLine& b) {
    return !(b.step_s < a.step_s) || b.at <= a.at;
  };
  return std::ranges::adjacent_find(first, stops_falling) == first.end() &&
         first[0].at.step <= first[1].at.step - first[0].at.step + 1 &&
         first.back().step_s.value_or(0) < 0.9 * first[1].step_s.value_or(0);
}

void use_time_as_running_mean(StepSeries& series, std::vector<std::string>& warnings) {
  for (StepLine& line : series.store.steps) {
    line.mean_step_s = line.step_s;
    line.covers = line.at.step + 1;
  }
  warnings.push_back(fmt::format(
      "The field {} falls from line to line, so it is taken as the mean since the epoch began.",
      in_quotes(series.names.time)));
}

void settle_duration(StepSeries& series, const TimeEvidence& evidence,
                     std::vector<std::string>& warnings) {
  if (series.dialect->mean != Dialect::Mean::unknown || settle_by_stamps(series, evidence)) return;
  const bool stamped = evidence.stamped_step > 0;
  if (!stamped && series.time_kind != TimeKind::interval &&
      looks_like_running_mean(series.store.steps)) {
    use_time_as_running_mean(series, warnings);
  }
  const bool in_doubt = series.time_kind >= TimeKind::any && evidence.usual_gap > 1 && !stamped &&
                        !series.store.steps.back().mean_step_s;
  const double per_step =
      evidence.usual_time / (series.time_kind == TimeKind::interval ? evidence.usual_gap : 1);
  const bool is_long = per_step * series.time_unit_s.value_or(1) >= kDoubtfulSeconds;
  if (in_doubt && (series.time_kind == TimeKind::elapsed || (is_long && series.time_unit_s)))
    refuse_time_field(series.names.time);
  if (!series.time_unit_s && is_long) {
    if (!stamped) refuse_unit(series.names.time, per_step);
    if (per_step > 2 * evidence.stamped_step * evidence.usual_gap) series.time_unit_s = 1e-3;
  }
  if (in_doubt) {
    warnings.push_back(
        fmt::format("The field {} is taken as one step's time. If it is the time of all {:.0f} "
                    "steps since the line before, pass --interval-field {}.",
                    in_quotes(series.names.time), evidence.usual_gap, series.names.time));
  }
}

void convert_to_seconds(StepSeries& series, const TimeEvidence& evidence) {
  const double steps = series.time_kind == TimeKind::interval ? evidence.usual_gap : 1;
  const double unit_s = series.time_unit_s.value_or(1);
  const double data_unit_s = series.data_unit_s.value_or(unit_s) / steps;
  const auto scale = [](Figure& figure, double factor) {
    if (figure) *figure *= factor;
  };
  const Dialect::Mean mean = steps > 1 ? Dialect::Mean::interval : series.dialect->mean;
  std::map<std::optional<int>, std::pair<Position, double>> latest;  // With the gap before it.
  for (StepLine& line : series.store.steps) {
    auto& [before, gap] = latest.try_emplace(line.rank, line.at, evidence.usual_gap).first->second;
    if (line.at != before) {
      const std::int64_t own = line.at.step - before.step - line.folded.steps;
      gap =
          line.at.epoch == before.epoch && own > 0 ? static_cast<double>(own) : evidence.usual_gap;
    }
    before = line.at;
    const double time_steps = series.time_kind == TimeKind::interval ? gap : 1;
    scale(line.step_s, unit_s / time_steps);
    scale(line.mean_step_s, unit_s / steps);
    line.folded.seconds *= unit_s / steps;
    line.mean_rounding_s *= unit_s;
    scale(line.data_s, data_unit_s);
    scale(line.mean_data_s, data_unit_s);
    line.folded.data_s *= data_unit_s;
    if (mean == Dialect::Mean::interval) line.covers = std::llround(gap);
    if (mean == Dialect::Mean::ten_steps) line.covers = line.data_covers = 10;
    if (mean == Dialect::Mean::whole_run) {
      line.covers = line.at.step + 1;
      line.data_covers = 20;
    }
  }
}

}  // namespace

std::vector<std::string> settle_times(StepSeries& series, const FieldNames& named) {
  std::vector<std::string> warnings;
  if (series.is_bar) return warnings;
  const Figure given_unit_s =
      named.time_unit.empty() ? Figure() : Figure(named.time_unit == "ms" ? 1e-3 : 1);
  TimeEvidence evidence = gather_evidence(series.store.steps);
  settle_clock(series, evidence, given_unit_s);
  if (!series.names.time.empty() && is_running_clock(series, evidence)) {
    use_time_as_clock(series, evidence, given_unit_s);
  }
  if (!series.time_unit_s) series.time_unit_s = given_unit_s;
  if (!series.names.time.empty()) settle_duration(series, evidence, warnings);
  convert_to_seconds(series, evidence);
  if (series.time_kind == TimeKind::interval)
    series.names.interval = std::exchange(series.names.time, {});
  return warnings;
}

}  // namespace ddpbench
