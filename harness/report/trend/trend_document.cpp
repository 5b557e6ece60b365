#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <set>

#include "report/document/wording.hpp"
#include "report/trend/trend_report.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kChangesInBrief = 4;
constexpr std::size_t kCasesInBrief = 4;
/// From this noise on, a step of 5% often goes unnoticed.
constexpr double kNoiseThatHides = 0.025;

std::string utc_text(std::time_t time, const char* format) {
  std::tm parts{};
  std::array<char, 32> text{};
  if (gmtime_r(&time, &parts) == nullptr) return kUnknown;
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::string size_of_change(double ratio) { return percent(std::abs(ratio - 1)); }
const char* above_or_below(double ratio) { return ratio < 1 ? "below" : "above"; }

std::string list_of_differences(const std::vector<Difference>& differences) {
  std::vector<std::string> changes;
  changes.reserve(differences.size());
  for (const Difference& each : differences) {
    constexpr std::size_t kLongest = 60;
    changes.push_back(fmt::format("{} ({} to {})", each.what, shortened(each.baseline, kLongest),
                                  shortened(each.other, kLongest)));
  }
  return listed(changes, changes.size());
}

std::string what_changed(const TrendChange& found) {
  std::string text =
      found.part ? fmt::format(" Most of the change is in {}.", name_of(*found.part)) : "";
  if (found.differences.empty()) return text + " No recorded setting, version or hardware changed.";
  return text + fmt::format(" What changed {}: {}.",
                            found.kind == TrendChange::Kind::drift ? "meanwhile" : "with it",
                            list_of_differences(found.differences));
}

std::string describe_trend_change(const CaseTrend& trend, const TrendChange& found) {
  const std::string size = size_of_change(found.ratio);
  const std::string when = point_name(trend, found.to);
  if (found.kind == TrendChange::Kind::outlier) {
    return fmt::format("The rate was {} {} normal on {}, and then came back.", size,
                       above_or_below(found.ratio), when);
  }
  if (found.kind == TrendChange::Kind::drift) {
    return fmt::format("The rate drifted {} by {} between {} and {}.{}",
                       found.ratio < 1 ? "down" : "up", size, point_name(trend, found.from), when,
                       what_changed(found));
  }
  return fmt::format("The rate {} by {} on {}{}.{}", found.ratio < 1 ? "fell" : "rose", size, when,
                     found.to + 1 == trend.points.size() ? ", in the latest run only so far" : "",
                     what_changed(found));
}

std::string describe_latest(const CaseTrend& trend) {
  const double ratio = trend.latest_ratio.value_or(1);
  std::string text = fmt::format("The latest rate is {} ({}), which is {} {} the {} at the start.",
                                 quantity(trend.points.back().rate, trend.unit),
                                 point_name(trend, trend.points.size() - 1), size_of_change(ratio),
                                 above_or_below(ratio), number(trend.first_rate));
  if (const double kept = trend.ratio_to_peak().value_or(1); trend.peak && kept < 0.99) {
    text += fmt::format(" It is {} below the {} that it had reached by {}.", size_of_change(kept),
                        number(trend.points[*trend.peak].fitted), point_name(trend, *trend.peak));
  }
  return text;
}

std::string describe_failed_last(const Result& run) {
  return fmt::format("The latest run has no rate to check. Its status is {}.", name_of(run.status));
}

std::string with_case_name(const CaseTrend& trend, const std::string& sentence) {
  return trend.name.empty() ? sentence : trend.name + ": " + sentence;
}

Table point_table(const CaseTrend& trend) {
  Table table{
      {text_column("when"), text_column("label"), {"runs"}, {trend.unit}, {"against the start"}}};
  for (std::size_t i = 0; i < trend.points.size(); ++i) {
    const TrendPoint& point = trend.points[i];
    table.add({point_name(trend, i), point.runs[0]->label, std::to_string(point.runs.size()),
               number(point.rate), change(point.rate / trend.first_rate.value_or(point.rate))},
              std::ranges::count(trend.changes, i, &TrendChange::to) > 0);
  }
  return table;
}

/// The changes that moved the rate most, still in order of time.
CaseTrend with_largest_changes(CaseTrend trend) {
  if (trend.changes.size() <= kChangesInBrief) return trend;
  std::ranges::stable_sort(trend.changes, {}, [](const TrendChange& each) {
    return std::pair(each.kind == TrendChange::Kind::outlier, -std::abs(std::log(each.ratio)));
  });
  trend.changes.resize(kChangesInBrief);
  std::ranges::stable_sort(trend.changes, {}, &TrendChange::to);
  return trend;
}

bool is_steady(const CaseTrend& trend) {
  return trend.noise && trend.noise < kNoiseThatHides && trend.changes.empty() &&
         trend.failed_last == nullptr;
}

std::string describe_trend_gate(const TrendReport& report, double limit) {
  const std::vector<std::string> misses = trend_misses(report);
  if (misses.empty())
    return fmt::format("Passed: no latest rate is down by more than {:g}%.", limit);
  double worst = 0;
  for (const CaseTrend& trend : report.history.cases) {
    if (!trend.stopped && trend.is_slower_than(limit)) worst = std::max(worst, trend.slowdown());
  }
  if (worst == 0) return "Failed: " + misses.front();
  return fmt::format("Failed: the rate is down by {}, and the limit is {:g}%.", percent(worst),
                     limit);
}

/// "Rate over time of resnet50 (ci)", from the latest run of each case.
std::string trend_title(const History& history) {
  std::set<std::string> models;
  std::set<std::string> labels;
  for (const CaseTrend& trend : history.cases) {
    if (trend.points.empty()) continue;
    const Result& run = *trend.points.back().runs.front();
    if (run.summary && run.config.contains("workload"))
      models.insert(to_text(run.config.at("workload")));
    if (!run.label.empty()) labels.insert(run.label);
  }
  return fmt::format("Rate over time{}{}",
                     models.empty() ? "" : " of " + listed({models.begin(), models.end()}, 2),
                     labels.empty() ? "" : " (" + listed({labels.begin(), labels.end()}, 2) + ")");
}

/// It fits on a screen. `rest` says where all that it leaves out is.
Sentences trend_conclusion(const TrendReport& report, const char* rest) {
  Sentences sentences{.tone = Tone::conclusion};
  std::vector<std::string>& items = sentences.items;
  if (report.max_slowdown_percent) {
    items.push_back(describe_trend_gate(report, *report.max_slowdown_percent));
    sentences.tone = trend_misses(report).empty() ? Tone::decision : Tone::failure;
  }
  const std::vector<CaseTrend>& cases = report.history.cases;
  std::size_t steady = 0;
  std::size_t others = 0;
  for (const CaseTrend& trend : cases) {
    if (cases.size() > 1 && is_steady(trend)) {
      ++steady;
      if (trend.current && !trend.is_slower_than(report.max_slowdown_percent.value_or(100)))
        continue;
    }
    if (++others > kCasesInBrief) continue;
    std::vector<std::string> lines = describe_trend(with_largest_changes(trend));
    if (trend.changes.size() > kChangesInBrief) {
      lines.push_back(fmt::format(
          "For {}, see {}.", counted(trend.changes.size() - kChangesInBrief, "more change"), rest));
    }
    if (!trend.name.empty()) lines = {with_case_name(trend, join(lines, " "))};
    items.insert(items.end(), lines.begin(), lines.end());
  }
  if (others > kCasesInBrief) {
    items.push_back(
        fmt::format("For {}, see {}.", counted(others - kCasesInBrief, "more case"), rest));
  }
  if (steady > 0) {
    items.push_back(fmt::format("{} of {} {} steady, with no step or drift.", steady,
                                counted(cases.size(), "case"), steady == 1 ? "is" : "are"));
  }
  return sentences;
}

}  // namespace

std::string point_name(const CaseTrend& trend, std::size_t point) {
  const TrendPoint& own = trend.points[point];
  if (!own.time) return fmt::format("run {}", point + 1);
  const auto day = [&](std::size_t i) {
    return i < trend.points.size() ? utc_text(trend.points[i].time.value_or(0), "%Y-%m-%d") : "";
  };
  const bool shared = day(point) == day(point + 1) || (point > 0 && day(point) == day(point - 1));
  return shared ? utc_text(*own.time, "%Y-%m-%d %H:%M UTC") : day(point);
}

std::vector<std::string> describe_trend(const CaseTrend& trend) {
  std::vector<std::string> lines;
  if (trend.failed_last != nullptr) lines.push_back(describe_failed_last(*trend.failed_last));
  if (!trend.current) lines.emplace_back("This case is not among the newest runs.");
  if (trend.stopped) lines.emplace_back("It no longer runs, so no limit applies to it.");
  if (trend.points.size() == 1) lines.emplace_back("There is only one rate so far.");
  if (trend.points.size() < 2) return lines;
  for (const TrendChange& found : trend.changes)
    lines.push_back(describe_trend_change(trend, found));
  if (trend.noise >= kNoiseThatHides) {
    lines.push_back(
        fmt::format("The {} runs vary by {}, and so much noise can hide a step or drift.",
                    trend.points.size(), percent(trend.noise)));
  } else if (is_steady(trend)) {
    lines.push_back(
        fmt::format("The rate is steady: there is no step or drift in {} runs, which vary by {}.",
                    trend.points.size(), percent(trend.noise)));
  }
  lines.push_back(describe_latest(trend));
  if (!trend.differences.empty())
    lines.push_back("What changed meanwhile: " + list_of_differences(trend.differences) + ".");
  if (!trend.noise)
    lines.push_back(
        fmt::format("It takes {} runs to tell a change from noise.", kFewestPointsToFit));
  return lines;
}

std::vector<std::string> trend_misses(const TrendReport& report) {
  std::vector<std::string> misses;
  if (!report.max_slowdown_percent) return misses;
  for (const CaseTrend& trend : report.history.cases) {
    if (trend.stopped) continue;
    if (trend.failed_last != nullptr)
      misses.push_back(with_case_name(trend, describe_failed_last(*trend.failed_last)));
    if (trend.is_slower_than(*report.max_slowdown_percent))
      misses.push_back(with_case_name(trend, describe_latest(trend)));
  }
  if (report.unreadable > 0) {
    misses.push_back(
        fmt::format("{} cannot be read, and may hold the latest run. Repair or remove {}.",
                    counted(report.unreadable, "folder"), report.unreadable == 1 ? "it" : "them"));
  }
  const auto is_checked = [](const CaseTrend& trend) {
    return trend.current && trend.latest_ratio;
  };
  if (misses.empty() && std::ranges::none_of(report.history.cases, is_checked))
    misses.emplace_back("The newest runs have no earlier rate of the same case to check against.");
  return misses;
}

Document trend_document(const TrendReport& report, bool whole) {
  Document document{whole ? trend_title(report.history) : ""};
  document.add(trend_conclusion(report, whole ? "below" : "--verbose"));
  Sentences warnings{.tone = Tone::warning};
  if (!report.history.dated)
    warnings.items.emplace_back("Not every result has a date, so they count in the order given.");
  for (const std::string& note : report.notes)
    warnings.items.push_back("The input is incomplete. " + note);
  document.add(warnings);
  if (!whole) return document;
  for (const CaseTrend& trend : report.history.cases) {
    const bool said = report.history.cases.size() == 1 && trend.changes.size() <= kChangesInBrief;
    document.add_section({trend.name.empty() ? "Runs" : trend.name},
                         {said ? Sentences{} : Sentences{describe_trend(trend)}, trend_chart(trend),
                          point_table(trend)});
  }
  return document;
}

}  // namespace ddpbench
