#include "analysis/findings/stalls.hpp"

#include <gtest/gtest.h>

namespace ddpbench {
namespace {

/// A log of 500 steps of 1,000 images, whose mean is 500 ms and whose printed steps take
/// `printed_ms`.
Result logged(double printed_ms, Figure data_ms) {
  return {
      .source = Source::imported,
      .summary = Summary{.global_batch = 1000,
                         .steps = 500,
                         .step_ms = {.mean = 500},
                         .data_wait_ms = {.mean = data_ms}},
      .imported = ImportedLog{
          .logging_ranks = 1,
          .late_step_ms = 500,
          .late_data_ms = data_ms,
          .printed = PrintedSteps{.count = 10, .p25_ms = printed_ms / 2, .p50_ms = printed_ms}}};
}

/// 100 even steps of 1,000 images in 500 ms, with each rank's data wait and peer wait.
Result measured(const std::vector<std::pair<double, double>>& waits) {
  Result result{.summary = Summary{.global_batch = 1000,
                                   .steps = 100,
                                   .step_ms = {.mean = 500, .p50 = 500, .max = 510}}};
  for (const auto& [data_ms, peer_ms] : waits) {
    RankResult rank{.rank = static_cast<int>(result.ranks.size())};
    rank.ledger_ms[Part::data_wait] = data_ms;
    rank.ledger_ms[Part::peer_wait] = peer_ms;
    result.ranks.push_back(rank);
  }
  return result;
}

bool says(const Result& result, const char* words) {
  return find_stalls(result).value().evidence.find(words) != std::string::npos;
}

TEST(Stalls, AMeanFarAboveThePrintedStepsIsLikelyTheLoader) {
  const Stalls stalls = find_stalls(logged(200, 20)).value();
  EXPECT_DOUBLE_EQ(stalls.lost_share, 0.6);
  EXPECT_EQ(stalls.reachable_samples_per_s, 5000);
  EXPECT_EQ(stalls.cause->name, "loader");
  EXPECT_TRUE(says(logged(200, 20), "ranks that do not log, which this file cannot prove"));
  EXPECT_TRUE(says(logged(200, 60), "cannot prove"));
  EXPECT_TRUE(says(logged(200, std::nullopt), "no data times"));
  EXPECT_FALSE(find_stalls(logged(480, 20)));
}

TEST(Stalls, MeansOverSeveralStepsCountFromTheirLowerQuartile) {
  Result result = logged(500, std::nullopt);
  result.imported->printed->steps_each = 10;
  EXPECT_EQ(find_stalls(result).value().reachable_samples_per_s, 4000);
}

TEST(Stalls, DataTimesProveTheLoaderButOnlyClearStepsGiveARate) {
  EXPECT_TRUE(says(logged(200, 310), "times prove"));
  EXPECT_EQ(find_stalls(logged(200, 310)).value().reachable_samples_per_s, 5000);
  const Stalls constant = find_stalls(logged(500, 300)).value();
  EXPECT_EQ(constant.cost_ms, 300);
  EXPECT_FALSE(constant.reachable_samples_per_s);
}

TEST(Stalls, TheLoaderIsNotBlamedWhenTheLogClearsIt) {
  Result alone = logged(200, 1);
  alone.summary->world_size = 1;
  EXPECT_EQ(find_stalls(alone).value().cause->name, "unknown");
  Result synthetic = logged(200, 1);
  synthetic.caveats = {"synthetic_data"};
  EXPECT_EQ(find_stalls(synthetic).value().cause->name, "unknown");
}

TEST(Stalls, StartUpIsNoStall) {
  Result log = logged(200, 300);
  log.imported->late_step_ms = 205;
  log.imported->late_data_ms = 5;
  EXPECT_FALSE(find_stalls(log));
  Result run = measured({{300, 0}});
  run.summary->step_ms = {.mean = 500, .p50 = 200, .max = 30200};
  EXPECT_FALSE(find_stalls(run));
}

TEST(Stalls, TheLedgerCountsAWaitOnceAndOnlyWhereItHoldsTheJobUp) {
  const Result one_rank = measured({{0, 300}, {300, 0}, {0, 300}});
  EXPECT_EQ(find_stalls(one_rank).value().reachable_samples_per_s, 5000);
  EXPECT_TRUE(says(one_rank, "Rank 1 "));
  EXPECT_EQ(find_stalls(measured({{100, 100}, {100, 100}})).value().cost_ms, 200);
  EXPECT_EQ(find_stalls(measured({{100, 0}, {100, 0}})).value().cost_ms, 100);
  EXPECT_FALSE(find_stalls(measured({{200, 100}, {0, 0}})));  // Rank 1 is the slow one.
  EXPECT_FALSE(find_stalls(measured({{0, 200}, {0, 200}})));
  EXPECT_FALSE(find_stalls(Result{}));
}

TEST(Stalls, CopiesAreNoStallAndSharedDevicesGiveNoRate) {
  Result result = measured({{100, 0}});
  result.caveats = {"cpu"};
  EXPECT_FALSE(find_stalls(result).value().reachable_samples_per_s);
  result.ranks[0].data_copy_ms = 90;
  EXPECT_FALSE(find_stalls(result));
}

}  // namespace
}  // namespace ddpbench
