#include "analysis/trend/trend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/data_words.hpp"
#include "analysis/fleet/main_rate.hpp"
#include "analysis/fleet/spread.hpp"
#include "analysis/trend/segments.hpp"
#include "analysis/trend/series.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr double kLeastNoise = 0.002;

/// What `compare` takes for the machine itself, and so does not list.
Settings machine_settings(const Result& result) {
  Settings settings = {{"label", result.label}};
  if (const auto gpu = gpu_of(result)) settings["GPU"] = *gpu;
  if (result.machine.hosts.empty()) return settings;
  const HostInfo& host = result.machine.hosts.front();
  settings["host"] = host_names_of(result);
  if (host.driver) settings["driver"] = *host.driver;
  if (host.os) settings["system"] = *host.os;
  if (host.cpu_model) settings["CPU"] = *host.cpu_model;
  if (const auto bound = result.config.find("bind_cores"); bound != result.config.end())
    settings.insert(*bound);
  return settings;
}

void explain_change(TrendChange& change, const CaseTrend& trend) {
  const Case before = group_repeats(trend.points[change.from].runs).front();
  const Case after = group_repeats(trend.points[change.to].runs).front();
  change.differences = differences_between(before, after);
  std::erase_if(change.differences, [](const Difference& each) { return !each.certain(); });
  const Settings a = machine_settings(before.first());
  const Settings b = machine_settings(after.first());
  for (const std::string& key : differing_keys(a, b)) {
    if (a.contains(key) && b.contains(key))
      change.differences.push_back({key, to_text(a.at(key)), to_text(b.at(key))});
  }
  const auto gap = gap_between(before, after);
  for (std::size_t i = 0; gap && gap->total_ms != 0 && i < kPartCount; ++i) {
    constexpr double kMostOfIt = 0.75;
    if (gap->parts_ms.ms[i].value_or(0) / gap->total_ms > kMostOfIt)
      change.part = static_cast<Part>(i);
  }
}

void find_peak(CaseTrend& trend, const std::vector<FittedSegment>& segments) {
  constexpr std::size_t kLastingPoints = 3;
  const auto is_rise = [](const TrendChange& found) {
    return found.ratio > 1 && found.kind != TrendChange::Kind::outlier;
  };
  if (std::ranges::none_of(trend.changes, is_rise)) return;
  double highest = std::log(trend.first_rate.value_or(1)) + kSmallestChange;
  for (const auto& [first, last, start, end] : segments) {
    if (last - first + 1 < kLastingPoints || std::max(start, end) <= highest) continue;
    highest = std::max(start, end);
    trend.peak = start > end ? first : last;
  }
}

void find_changes(CaseTrend& trend) {
  std::vector<double> logs;
  logs.reserve(trend.points.size());
  for (const TrendPoint& point : trend.points) logs.push_back(std::log(point.rate));
  const SeriesFit fit = fit_segments(logs, kLeastNoise);
  trend.noise = fit.noise;
  const auto add = [&](TrendChange::Kind kind, std::size_t from, std::size_t to, double rise) {
    if (std::abs(rise) < kSmallestChange) return;
    explain_change(trend.changes.emplace_back(TrendChange{kind, from, to, std::exp(rise)}), trend);
  };
  for (std::size_t i = 0; i < fit.segments.size(); ++i) {
    const auto& [first, last, start, end] = fit.segments[i];
    if (i > 0) add(TrendChange::Kind::step, first - 1, first, start - fit.segments[i - 1].end);
    add(TrendChange::Kind::drift, first, last, end - start);
    const auto length = static_cast<double>(std::max<std::size_t>(1, last - first));
    for (std::size_t at = first; at <= last; ++at)
      trend.points[at].fitted =
          std::exp(std::lerp(start, end, static_cast<double>(at - first) / length));
  }
  for (const std::size_t at : fit.outliers) {
    add(TrendChange::Kind::outlier, at - 1, at,
        logs[at] - std::log(trend.points[at].fitted.value_or(1)));
  }
  std::ranges::stable_sort(trend.changes, {}, &TrendChange::to);
  find_peak(trend, fit.segments);
}

bool continues_point(const TrendPoint& point, const Result& run) {
  const Result& last = *point.runs.back();
  return (last.repeat && run.repeat > last.repeat) ||
         (run.started_at && run.started_at == last.started_at);
}

void add_points(CaseTrend& trend, const RunSeries& series, bool dated) {
  std::vector<double> rates;
  for (const Result* run : series.runs) {
    const auto rate = main_rate_of(*run);
    if (rate && trend.unit.empty()) trend.unit = rate->unit;
    trend.failed_last = rate && rate->unit == trend.unit ? nullptr : run;
    if (!rate || trend.failed_last != nullptr) continue;
    if (trend.points.empty() || !continues_point(trend.points.back(), *run)) {
      trend.points.push_back({.time = dated ? start_time_of(*run) : std::nullopt});
      rates.clear();
    }
    TrendPoint& point = trend.points.back();
    if (std::ranges::any_of(point.runs, [&](const Result* seen) { return is_copy(*seen, *run); }))
      continue;
    point.runs.push_back(run);
    rates.push_back(rate->value);
    point.rate = median_value(rates);
  }
}

CaseTrend trend_of_series(const RunSeries& series, bool dated) {
  CaseTrend trend;
  add_points(trend, series, dated);
  const std::size_t count = trend.points.size();
  if (count > kMostTrendPoints) {
    throw InputError(fmt::format("a case has {} runs, and trend takes at most {}: name the latest",
                                 count, kMostTrendPoints));
  }
  if (count < 2) return trend;
  std::vector<double> first;
  for (std::size_t i = 0; i < std::min<std::size_t>(3, count / 2); ++i)
    first.push_back(trend.points[i].rate);
  trend.first_rate = median_value(first);
  trend.latest_ratio = trend.points.back().rate / *trend.first_rate;
  if (count >= kFewestPointsToFit) {
    find_changes(trend);
  } else {
    TrendChange all{.to = count - 1};
    explain_change(all, trend);
    trend.differences = all.differences;
  }
  return trend;
}

std::string series_name(const RunSeries& series, const Keys& varied, bool for_readers) {
  Settings settings = only(series.identity, varied);
  if (for_readers) settings = with_plain_data(settings, *series.runs.front());
  const auto host = settings.extract("host");
  const auto label = settings.extract("label");
  if (settings.size() > 1) settings.erase("case");
  // The tuned engine brings its own optimizer.
  if (settings.contains("engine")) settings.erase("optimizer");
  std::string name = describe_settings(settings);
  if (host || label)
    name += (name.empty() ? "" : " on ") + to_text(host ? host.mapped() : label.mapped());
  return name;
}

/// Whether it has been absent for more than twice its longest pause.
bool has_stopped(const RunSeries& series, std::int64_t now) {
  std::int64_t last = start_time_of(*series.runs.front()).value_or(0);
  std::int64_t longest_pause = 0;
  for (const Result* run : series.runs) {
    const std::int64_t time = start_time_of(*run).value_or(0);
    longest_pause = std::max(longest_pause, time - last);
    last = time;
  }
  return now - last > 2 * longest_pause;
}

/// A case that never gave a rate matters only if it broke, and in the latest runs.
bool is_worth_showing(const CaseTrend& trend) {
  if (!trend.points.empty()) return true;
  const Result& run = *trend.failed_last;
  if (is_complete(run) || run.status == Status::out_of_memory || run.status == Status::unsupported)
    return false;
  return trend.current;
}

}  // namespace

Figure CaseTrend::ratio_to_peak() const {
  return peak ? Figure(points.back().rate / points[*peak].fitted.value_or(1)) : std::nullopt;
}

double CaseTrend::slowdown() const {
  return 1 - std::min(latest_ratio.value_or(1), ratio_to_peak().value_or(1));
}

bool CaseTrend::is_slower_than(double percent) const { return 100 * slowdown() > percent + 1e-9; }

History history_of(std::vector<const Result*> results) {
  std::map<const Result*, std::optional<std::int64_t>> times;
  History history;
  for (const Result* result : results) {
    times[result] = start_time_of(*result);
    history.dated = history.dated && times[result];
  }
  if (history.dated)
    std::ranges::stable_sort(results, {}, [&](const Result* each) { return times[each]; });
  const std::vector<RunSeries> all = split_into_series(results);
  Keys varied;
  for (const RunSeries& series : all)
    varied.merge(differing_keys(all[0].identity, series.identity));
  for (const RunSeries& series : all) {
    CaseTrend trend = trend_of_series(series, history.dated);
    trend.name = series_name(series, varied, /*for_readers=*/true);
    trend.stored_name = series_name(series, varied, /*for_readers=*/false);
    trend.current = !history.dated || times[series.runs.back()].value_or(0) + kSecondsPerNight >
                                          times[results.back()];
    trend.stopped = !trend.current && has_stopped(series, times[results.back()].value_or(0));
    if (is_worth_showing(trend)) history.cases.push_back(std::move(trend));
  }
  std::ranges::stable_sort(history.cases, {}, [](const CaseTrend& trend) {
    return std::pair(trend.stopped,
                     trend.failed_last != nullptr ? 0 : trend.latest_ratio.value_or(1));
  });
  return history;
}

}  // namespace ddpbench
