#pragma once

#include <string>
#include <vector>

#include "analysis/trend/trend.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// Everything that `trend` shows.
struct TrendReport {
  History history;
  std::vector<std::string> notes;  ///< Gaps in the input.
  Figure max_slowdown_percent;
  std::size_t unreadable = 0;  ///< Runs with a damaged result or none, which have no date either.
};

/// "2026-03-14", with the time if a neighbour has the same date, or "run 7".
std::string point_name(const CaseTrend& trend, std::size_t point);
/// A case's changes, a sentence or two each, or that it has none.
std::vector<std::string> describe_trend(const CaseTrend& trend);
/// Why --max-slowdown does not pass, a sentence each. Empty if it passes, or was not given.
std::vector<std::string> trend_misses(const TrendReport& report);

/// The rate over time, with the fitted lines. Empty for a single point.
Chart trend_chart(const CaseTrend& trend);
/// With `whole`, it also has each case's chart and points.
Document trend_document(const TrendReport& report, bool whole);
std::string trend_json(const TrendReport& report);
/// A row per point.
std::string trend_csv(const TrendReport& report);

}  // namespace ddpbench
