#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// A smaller change is not reported, however steady the series is.
inline constexpr double kSmallestChange = 0.02;
/// Runs that start closer together than this belong to one night.
inline constexpr std::int64_t kSecondsPerNight = 43200;

/// Seconds since 1970. Null where `started_at` is absent or not ISO 8601.
std::optional<std::int64_t> start_time_of(const Result& result);

/// The runs of one case, oldest first.
struct RunSeries {
  Settings identity;  ///< What its runs share, and what sets them apart from other series.
  std::vector<const Result*> runs;
};

/// Takes results that are in order of time. A setting, host or label that goes back and forth makes
/// separate series, as those are run side by side. One that changes and stays is part of a series'
/// history. Another workload or kind of data is always another series. Hosts that take turns share
/// a series if they have the same hardware and speed, and a host continues one that it replaces.
std::vector<RunSeries> split_into_series(const std::vector<const Result*>& results);

/// The names of its hosts, separated by commas.
std::string host_names_of(const Result& result);

}  // namespace ddpbench
