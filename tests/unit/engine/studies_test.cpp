#include <gmock/gmock.h>

#include <random>

#include "engine/studies/measure/batch_search.hpp"
#include "engine/studies/measure/pace.hpp"
#include "engine/studies/measure/rank_report.hpp"
#include "engine/studies/session/placement.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::int64_t warmup_length(const std::function<double(std::size_t)>& step_ms, int least = 2) {
  std::vector<double> done = {5000};
  while (const auto more = more_warmup_steps(done, least)) {
    for (int i = 0; i < more; ++i) done.push_back(step_ms(done.size()));
  }
  return static_cast<std::int64_t>(done.size());
}

TEST(Pace, WarmUpLastsUntilStepsSettleButNotForEver) {
  EXPECT_LE(warmup_length([](std::size_t) { return 100.0; }), 15);
  EXPECT_GE(warmup_length([](std::size_t) { return 100.0; }, 40), 40);
  EXPECT_GE(warmup_length([](std::size_t i) {
              return 100.0 + (i < 50 ? 4.0 * static_cast<double>(50 - i) : 0);
            }),
            50);
  std::mt19937 random(1);
  EXPECT_LE(warmup_length(
                [&](std::size_t) { return std::uniform_real_distribution(80.0, 120.0)(random); }),
            40);
  EXPECT_EQ(warmup_length([](std::size_t) { return 20'000.0; }), 4);
}

std::int64_t measured_length(double step_ms) {
  std::int64_t planned = 1;
  while (const auto more =
             more_measured_steps(planned, static_cast<double>(planned - 1) * step_ms)) {
    planned += more;
  }
  return planned;
}

TEST(Pace, MeasuresAHundredStepsAndTenSecondsWithinTheCap) {
  EXPECT_EQ(measured_length(300), 100);
  EXPECT_THAT(measured_length(10), testing::AllOf(testing::Ge(1000), testing::Le(1060)));
  EXPECT_EQ(measured_length(10'000), 13);
  EXPECT_EQ(measured_length(100'000), 3);
}

TEST(BatchSearch, FindsTheLargestThatFitsInFewTries) {
  for (const auto& [limit, expected] : {std::pair{0, 0},
                                        {1, 1},
                                        {7, 4},
                                        {8, 8},
                                        {63, 56},
                                        {64, 64},
                                        {931, 928},
                                        {1 << 20, 65536}}) {
    int tries = 0;
    const int most = limit;
    EXPECT_EQ(largest_batch([&](int batch) { return ++tries > 0 && batch <= most; }), expected);
    EXPECT_LE(tries, 12);
  }
}

Placement on(const char* host, const char* gpu) { return {host, "cuda:0", gpu, "", "NVIDIA A40"}; }

TEST(Placement, RanksMayShareAGpuOnlyWhenAskedTo) {
  const std::vector apart = {on("a", "1"), on("a", "2"), on("b", "3")};
  const std::vector crowded = {on("a", "1"), on("a", "2"), on("a", "1")};
  EXPECT_FALSE(check_placements(apart, /*share_gpu=*/true));
  EXPECT_TRUE(check_placements(crowded, /*share_gpu=*/true));
  EXPECT_THAT([&] { check_placements(crowded, false); },
              ThrowsMessage<InputError>(HasSubstr("3 ranks on a have only 2 GPU(s)")));
  EXPECT_THAT(
      [] {
        check_placements({on("a", "1"), on("b", "")}, false);
      },
      ThrowsMessage<InputError>(HasSubstr("rank 1 on b sees no GPU")));
  EXPECT_EQ(default_label(apart), "3x A40 on a and 1 more");
  EXPECT_EQ(default_label(crowded), "2x A40 on a");
}

TEST(RankReports, AReplicaThatDiffersIsNamed) {
  std::vector<RankReport> reports(3, RankReport{.steps = 10, .fingerprint = "same"});
  EXPECT_FALSE(first_diverged_replica(reports));
  reports[2].fingerprint = "other";
  EXPECT_EQ(first_diverged_replica(reports), 2);
  Result result{.summary = Summary{}, .ranks = std::vector<RankResult>(3)};
  add_reports(result, reports);
  EXPECT_EQ(result.summary->replicas_agree, false);
}

}  // namespace
}  // namespace ddpbench
