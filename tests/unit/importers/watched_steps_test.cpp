#include <gmock/gmock.h>

#include "importers/watched/steady_steps.hpp"
#include "importers/watched/watched_warnings.hpp"
#include "tests/unit/made_up.hpp"

namespace ddpbench {
namespace {

std::vector<StepOutline> steps_of_20_ms(int count) {
  std::vector<StepOutline> steps;
  for (int number = 1; number <= count; ++number) {
    steps.push_back({.number = number, .step_ms = 20, .samples = 100});
  }
  return steps;
}

TEST(WatchedSteps, AStallAfterSteadyStepsIsNoWarmup) {
  std::vector<StepOutline> steps = steps_of_20_ms(70);
  steps[5].step_ms = steps[25].step_ms = 3000;
  EXPECT_EQ(count_warmup_steps(steps, 0), 6U);
}

TEST(WatchedSteps, ASlowWarmupIsNamedUnlessOnlyItsFirstStepsAreSlow) {
  const auto warnings = [](std::size_t slow_step) {
    std::vector<StepOutline> steps = steps_of_20_ms(70);
    steps[slow_step].step_ms = 3020;
    Result result;
    warn_of_slow_warmup(result, std::span(steps).first(6), std::span(steps).subspan(6));
    return result.warnings;
  };
  EXPECT_THAT(warnings(5), testing::ElementsAre(testing::HasSubstr("lost 3.0 s")));
  EXPECT_THAT(warnings(0), testing::IsEmpty());
}

TEST(WatchedSteps, CaveatsSayWhatWasCounted) {
  const auto caveats = [](double samples_per_step, const RankFacts& rank,
                          Figure tokens_per_s = {}) {
    std::vector<StepOutline> steps = steps_of_20_ms(8);
    steps[1].samples = steps[5].samples = 0;
    Result result = made_up("m", 5000);
    result.summary->samples_per_s = samples_per_step * 50;
    result.summary->tokens_per_s = tokens_per_s;
    add_watched_warnings(result, {.loader = WatchedLoader{}}, {rank}, steps);
    return result.caveats;
  };
  EXPECT_THAT(caveats(100, {}), testing::IsEmpty()) << "a loader that fetches ahead";
  EXPECT_THAT(caveats(25, {}), testing::ElementsAre("batch_spans_steps"));
  EXPECT_THAT(caveats(100, {.batch_differs_from_input = true}),
              testing::ElementsAre("batch_differs_from_input"));
  EXPECT_THAT(caveats(100, {}, 1e6), testing::ElementsAre("padding_counted"));
}

}  // namespace
}  // namespace ddpbench
