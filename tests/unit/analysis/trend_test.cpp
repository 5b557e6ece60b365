#include "analysis/trend/trend.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "../made_up.hpp"

namespace ddpbench {
namespace {

/// In how many of 100 series of 30 nights with 0.5% noise the changes are as `expected`.
int series_in_which(const auto& speed_in_night, const auto& expected) {
  int count = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> noise(1, 0.005);
    std::vector<Result> results;
    for (int night = 0; night < 30; ++night) {
      results.push_back(made_up("ci", 1000 * noise(random) * speed_in_night(night)));
      results.back().started_at = fmt::format("2026-03-{:02}T02:00:00Z", night + 1);
    }
    if (expected(history_of(pointers_to(results)).cases.at(0).changes)) ++count;
  }
  return count;
}

using TrendChanges = std::vector<TrendChange>;

TEST(Trend, FindsADriftOf10Percent) {
  const int found = series_in_which([](int night) { return 1 - 0.1 * night / 29; },
                                    [](const TrendChanges& all) {
                                      return all.size() == 1 &&
                                             all[0].kind == TrendChange::Kind::drift &&
                                             std::abs(all[0].ratio - 0.9) < 0.015;
                                    });
  EXPECT_GE(found, 95);
  RecordProperty("found", found);
}

TEST(Trend, DatesAStepOf5Percent) {
  const int dated = series_in_which(
      [](int night) { return night < 18 ? 1 : 0.95; },
      [](const TrendChanges& all) {
        return all.size() == 1 && all[0].kind == TrendChange::Kind::step && all[0].to == 18;
      });
  EXPECT_GE(dated, 95);
  RecordProperty("dated", dated);
}

TEST(Trend, LeavesAFlatSeriesAlone) {
  const int left_alone = series_in_which([](int /*night*/) { return 1.0; },
                                         [](const TrendChanges& all) { return all.empty(); });
  EXPECT_GE(left_alone, 95);
  RecordProperty("left_alone", left_alone);
}

}  // namespace
}  // namespace ddpbench
