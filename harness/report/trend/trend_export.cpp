#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "report/trend/trend_report.hpp"
#include "support/csv.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::ordered_json;

template <class Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json change_json(const CaseTrend& trend, const TrendChange& found) {
  Json differences = Json::array();
  for (const Difference& each : found.differences)
    differences.push_back({{"what", each.what}, {"before", each.baseline}, {"after", each.other}});
  return {{"kind", TrendChange::kKindNames[static_cast<std::size_t>(found.kind)]},
          {"from", found.from},
          {"to", found.to},
          {"started_at", value_or_null(trend.points[found.to].runs[0]->started_at)},
          {"ratio", found.ratio},
          {"part", found.part ? Json(name_of(*found.part)) : Json()},
          {"differences", differences}};
}

Json trend_case_json(const CaseTrend& trend) {
  Json changes = Json::array();
  for (const TrendChange& found : trend.changes) changes.push_back(change_json(trend, found));
  Json points = Json::array();
  for (const TrendPoint& point : trend.points) {
    points.push_back({{"started_at", value_or_null(point.runs[0]->started_at)},
                      {"label", point.runs[0]->label},
                      {"runs", point.runs.size()},
                      {"rate", point.rate},
                      {"fitted", value_or_null(point.fitted)}});
  }
  return {{"case", trend.stored_name},
          {"conclusion", describe_trend(trend)},
          {"unit", trend.unit},
          {"first_rate", value_or_null(trend.first_rate)},
          {"latest_ratio", value_or_null(trend.latest_ratio)},
          {"latest_failed", trend.failed_last != nullptr},
          {"noise", value_or_null(trend.noise)},
          {"changes", changes},
          {"points", points}};
}

}  // namespace

std::string trend_json(const TrendReport& report) {
  Json json = {{"trend_version", 1},
               {"notes", report.notes},
               {"dated", report.history.dated},
               {"gate", nullptr},
               {"cases", Json::array()}};
  if (report.max_slowdown_percent) {
    const std::vector<std::string> misses = trend_misses(report);
    json["gate"] = {{"max_slowdown_percent", *report.max_slowdown_percent},
                    {"passed", misses.empty()},
                    {"misses", misses}};
  }
  for (const CaseTrend& trend : report.history.cases)
    json["cases"].push_back(trend_case_json(trend));
  // As ASCII, so that no control character reaches a terminal.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string trend_csv(const TrendReport& report) {
  std::string text = csv_row({"case", "started_at", "label", "runs", "rate", "fitted", "unit"});
  for (const CaseTrend& trend : report.history.cases) {
    for (const TrendPoint& point : trend.points) {
      text +=
          csv_row({csv_text(trend.stored_name), csv_text(point.runs[0]->started_at.value_or("")),
                   csv_text(point.runs[0]->label), std::to_string(point.runs.size()),
                   fmt::format("{:.6g}", point.rate),
                   point.fitted ? fmt::format("{:.6g}", *point.fitted) : "", csv_text(trend.unit)});
    }
  }
  return text;
}

}  // namespace ddpbench
