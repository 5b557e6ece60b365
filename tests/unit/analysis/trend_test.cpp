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

struct Night {
  int day;
  std::string host;
  double speed = 1;
  std::string gpu = "NVIDIA A40";
};

/// The runs have the default label, which names the host.
std::vector<Result> runs_of(const std::vector<Night>& nights) {
  std::vector<Result> results;
  for (const auto& [day, host, speed, gpu] : nights) {
    Result& run = results.emplace_back(made_up("GPU on " + host, 1000 * speed));
    run.started_at = fmt::format("2026-03-{:02}T02:00:00Z", day);
    run.machine.hosts.push_back({.name = host, .gpus = {{.name = gpu}}});
    run.ranks[0].gpu = gpu;
  }
  return results;
}

TEST(Trend, HostsThatTakeTurnsShareOneHistory) {
  std::mt19937 random(1);
  for (const bool replaced : {true, false}) {
    std::vector<Night> nights;
    for (int day = 1; day <= 30; ++day) {
      const auto host = replaced ? day % 2 + (day > 20 ? 2U : 0U) : random() % 12;
      nights.push_back({day, fmt::format("node{}", host), day > 20 ? 0.8 : 1});
    }
    const std::vector<Result> runs = runs_of(nights);
    const History history = history_of(pointers_to(runs));
    ASSERT_EQ(history.cases.size(), 1U);
    EXPECT_EQ(history.cases[0].changes.at(0).to, 20U);
    EXPECT_NEAR(history.cases[0].slowdown(), 0.2, 1e-9);
  }
}

TEST(Trend, HostsThatDifferInSpeedOrHardwareKeepTheirOwnHistories) {
  for (const auto& [speed, gpu] : {std::pair{0.9, "NVIDIA A40"}, {1, "NVIDIA L40"}}) {
    std::vector<Night> nights;
    for (int day = 1; day < 12; day += 2)
      nights.insert(nights.end(), {{day, "a"}, {day + 1, "b", speed, gpu}});
    const std::vector<Result> runs = runs_of(nights);
    const History history = history_of(pointers_to(runs));
    ASSERT_EQ(history.cases.size(), 2U);
    for (const CaseTrend& trend : history.cases)
      EXPECT_FALSE(trend.stopped || trend.is_slower_than(1));
  }
}

TEST(Trend, NewHostsContinueTheHistoriesOfThoseThatRanSideBySide) {
  std::vector<Night> nights;
  for (int day = 1; day <= 10; ++day) {
    for (const std::string host : {"1", "2"})
      nights.push_back({day, (day > 7 ? "new" : "old") + host, day > 7 ? 0.8 : 1});
  }
  const std::vector<Result> runs = runs_of(nights);
  const History history = history_of(pointers_to(runs));
  ASSERT_EQ(history.cases.size(), 2U);
  EXPECT_EQ(history.cases[0].name, "new1 and earlier hosts");
  for (const CaseTrend& trend : history.cases) EXPECT_NEAR(trend.slowdown(), 0.2, 1e-9);
}

}  // namespace
}  // namespace ddpbench
