#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/gap.hpp"

// The same case over time: its steps, its drift, and what changed with them.
namespace ddpbench {

inline constexpr std::size_t kFewestPointsToFit = 5;
inline constexpr std::size_t kMostTrendPoints = 5000;

/// One run, or the repeats of one sweep.
struct TrendPoint {
  std::vector<const Result*> runs;
  std::optional<std::int64_t> time;  ///< Seconds since 1970. Null in a history without dates.
  double rate = 0;                   ///< The median of the runs.
  Figure fitted;                     ///< Null in a series that is too short.
};

struct TrendChange {
  /// An outlier is one point that is far from both its neighbours.
  enum class Kind { step, drift, outlier };
  static constexpr std::array<std::string_view, 3> kKindNames = {"step", "drift", "outlier"};

  Kind kind = Kind::step;
  std::size_t from = 0;  ///< The last point before it, and the first that shows all of it.
  std::size_t to = 0;
  double ratio = 1;                     ///< The rate after it over the rate before.
  std::vector<Difference> differences;  ///< Between those two points.
  std::optional<Part> part;             ///< The part of the step that holds most of it.
};

struct CaseTrend {
  std::string name;         ///< Empty if there is one case.
  std::string stored_name;  ///< For CSV and JSON: it says synthetic where `name` says "no loader".
  std::string unit;
  std::vector<TrendPoint> points;
  std::vector<TrendChange> changes;  ///< In order of time.
  Figure noise;                      ///< From point to point, as a share of the rate.
  Figure first_rate;                 ///< The median of the first points: up to 3, and at most half.
  Figure latest_ratio;               ///< The last point over that. Null for a single point.
  /// The point of the highest fitted rate that lasted, if a step or drift raised it over the first.
  std::optional<std::size_t> peak;
  bool current = true;   ///< False if it has no run within half a day of the newest of all runs.
  bool stopped = false;  ///< It is not current, and has missed its turn to run more than once.
  /// Between the first and the last point, in a series that is too short for `changes`.
  std::vector<Difference> differences;
  const Result* failed_last = nullptr;  ///< The case's latest run, if that has no rate.

  /// The last point over the peak.
  Figure ratio_to_peak() const;
  /// As a share of the first rate, or of the peak: a gain that is lost again is a slowdown too.
  double slowdown() const;
  bool is_slower_than(double percent) const;
};

/// It points into results that outlive it.
struct History {
  std::vector<CaseTrend> cases;  ///< Of those that still run, the one that lost most comes first.
  bool dated = true;             ///< False if a result has no date: the given order then counts.
};

/// Throws InputError for a case of more than kMostTrendPoints.
History history_of(std::vector<const Result*> results);

}  // namespace ddpbench
