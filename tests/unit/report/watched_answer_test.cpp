#include <gmock/gmock.h>

#include <algorithm>

#include "../analysis/runs.hpp"
#include "report/export/formats.hpp"
#include "report/terminal/result_text.hpp"
#include "results/schema/watched.hpp"

namespace ddpbench {
namespace {

/// 100 steps of 100 ms, at 1,000 images/s.
Result hundred_steps(const std::string& label = "a") {
  Result result = healthy_run(1);
  result.label = label;
  result.producer = "watch";
  result.watched = std::make_shared<WatchedJob>(
      WatchedJob{.total_steps = 100, .loader = WatchedLoader{.workers = 1}});
  return result;
}

/// On one line, whatever the terminal's width.
std::string unwrapped(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  const auto twice = [](char a, char b) { return a == ' ' && b == ' '; };
  text.erase(std::unique(text.begin(), text.end(), twice), text.end());
  return text;
}

std::string against_hundred_steps(const Result& other) {
  const std::vector<Input> inputs = {{"a", {{{"a", hundred_steps()}}}}, {"b", {{{"b", other}}}}};
  return unwrapped(render(Report::compare(inputs), Format::text));
}

TEST(WatchedAnswer, TheRateSaysWhatItCounts) {
  Result result = hundred_steps("b");
  result.summary->tokens_per_s = 5000;
  result.caveats = {"batch_spans_steps"};
  EXPECT_THAT(
      unwrapped(render_run_text(result)),
      testing::HasSubstr("tokens/s, with any padding), counting what the DataLoader gives"));
  EXPECT_THAT(against_hundred_steps(result), testing::HasSubstr("The rate of b counts what"));
}

TEST(WatchedAnswer, WorkBetweenStepsExplainsAGap) {
  Result slow = hundred_steps("b");
  delay(slow, -1, Part::other, 100);
  const std::string text = against_hundred_steps(slow);
  EXPECT_THAT(text, testing::HasSubstr("b loses 50% of its time to the script's own work"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("gap unexplained")));
}

TEST(WatchedAnswer, LongValidationGetsNoAllClear) {
  Result result = hundred_steps();
  result.outside_steps_s = Phases{{{"validation", 30}}};
  const std::string text = unwrapped(render_run_text(result));
  EXPECT_THAT(
      text, testing::HasSubstr(
                "Validation takes 75% of the time. With that time, the job runs at 250 images/s."));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("o other cause")));
}

TEST(WatchedAnswer, EpochStartsHaveAHeadlineOfTheirOwn) {
  Result result = hundred_steps();
  result.outside_steps_s = Phases{{{"epoch_starts", 10}}};
  EXPECT_THAT(unwrapped(render_run_text(result)),
              testing::HasSubstr(
                  "Each epoch starts slowly [loader, 100 ms per step (50% of the total time)]"));
}

}  // namespace
}  // namespace ddpbench
