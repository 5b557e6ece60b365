#include "engine/studies/sweep_plan.hpp"

#include <gmock/gmock.h>

namespace ddpbench {
namespace {

/// The runs that autotune, on two ranks.
std::vector<std::size_t> autotuning_runs(const std::string& yaml) {
  const SweepPlan plan = plan_sweep(parse_study(yaml, "test"), 2);
  std::vector<std::size_t> runs = {0};
  for (std::size_t i = 1; i < plan.runs.size(); ++i) {
    if (!plan.shares_autotuning(i)) runs.push_back(i);
  }
  return runs;
}

TEST(SweepPlan, AutotunesOnceForTheSameConvolutions) {
  EXPECT_THAT(autotuning_runs("sweep: {channels_last: [false, true], sync_bn: [false, true], "
                              "data: [synthetic, generated]}"),
              testing::ElementsAre(0, 4));
}

TEST(SweepPlan, AutotunesAgainInEachRepeat) {
  EXPECT_THAT(autotuning_runs("repeats: 3\nsweep: {sync_bn: [false, true]}"),
              testing::ElementsAre(0, 2, 4));
}

}  // namespace
}  // namespace ddpbench
