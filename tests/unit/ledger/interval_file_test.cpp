#include "ledger/interval_file.hpp"

#include <gmock/gmock.h>

#include "ledger/ledger.hpp"
#include "ledger/step_join.hpp"
#include "ledger/tally.hpp"
#include "ledger/unfinished.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

std::vector<RecordedStep> read_interval_file(const std::filesystem::path& file) {
  std::vector<RecordedStep> steps;
  for (IntervalReader reader(file); const auto step = reader.next();) steps.push_back(*step);
  return steps;
}

TEST(IntervalFile, AStepComesBackExactly) {
  const RecordedStep step{3,
                          17,
                          {0.1 + 0.2, -1.5, {{Activity::bucket, 2.5, 1.0 / 3, 7, 1L << 40}}},
                          1e9,
                          128,
                          std::nullopt,
                          {"validation"}};
  const RecordedStep read = parse_interval_line(to_interval_line(step));
  EXPECT_EQ(to_interval_line(read), to_interval_line(step));
  EXPECT_EQ(read.step.step_ms, 0.1 + 0.2);
  EXPECT_EQ(read.step.intervals.at(0).activity, Activity::bucket);
  EXPECT_EQ(read.step.intervals.at(0).bytes, 1L << 40);
  EXPECT_EQ(read.samples, 128);
  EXPECT_FALSE(read.tokens);
}

TEST(IntervalFile, ACutLineAndLaterVersionsNamesAreLeftOut) {
  const Scratch scratch;
  const std::string line =
      R"({"rank":0,"step":4,"step_ms":9,"new":1,"intervals":[["data",0,2],["new",2,3]]})";
  const auto steps = read_interval_file(scratch.write("a", line + "\r\n\n" + line.substr(0, 30)));
  ASSERT_EQ(steps.size(), 1U);
  ASSERT_EQ(steps[0].step.intervals.size(), 1U);
  EXPECT_LT(steps[0].step.intervals[0].lead_ms, 0);
  const auto refused = [](const char* why) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(why));
  };
  EXPECT_THAT([&] { read_interval_file(scratch.write("b", line + "\n{}\n")); },
              refused("b: line 2: not a step"));
  EXPECT_THAT([&] { read_interval_file(scratch.write("c", line + "\n" + line + "\n")); },
              refused("step 4 follows step 4"));
}

TEST(StepJoin, WaitsForEveryRankAndDropsWhatOneSkipped) {
  StepJoin<int> join(2);
  for (const int step : {0, 1, 2, 4}) join.add(0, step, step);
  EXPECT_FALSE(join.take());
  for (const int step : {1, 3, 4, 5}) join.add(1, step, -step);
  EXPECT_EQ(join.take(), (std::vector{1, -1}));
  EXPECT_EQ(join.take(), (std::vector{4, -4}));
  EXPECT_FALSE(join.take());
}

TEST(Ledger, BlockedTimeLeavesItsPhaseAndItsExcessIsPeerWait) {
  const auto rank = [](double arrival_ms) {
    return RankStep{60,
                    0,
                    {{Activity::backward, -1, 0, 50},
                     {Activity::blocked, -1, arrival_ms, 50},
                     {Activity::blocked, -1, 55, 57}}};
  };
  const Ledger early = make_ledger(std::vector{rank(20), rank(45)}).ranks[0].ledger;
  EXPECT_EQ(early[Part::backward], 20);
  EXPECT_EQ(early[Part::allreduce_exposed], 7);
  EXPECT_EQ(early[Part::peer_wait], 25);
  EXPECT_EQ(early[Part::other], 8);
}

TEST(Tally, AKilledRunHasTheRateThatItWouldHaveHadIfFinished) {
  const Scratch scratch;
  ResultWriter writer(scratch.path());
  Tally tally;
  for (int step = 0; step < 8; ++step) {
    writer.append(tally.add({{{.step_ms = 100}, {.step_ms = 150.0 + step}}}));
  }
  Result finished{.summary = Summary{.global_batch = 20}, .ranks = {{}, {}}};
  tally.fill(finished);
  Result killed{.config = {{"batch_size", 10L}, {"world_size", 2L}}};
  summarise_unfinished(killed, scratch.path() / kStepsFile);
  EXPECT_EQ(finished.summary->samples_per_s, 20'000 / 153.5);
  EXPECT_EQ(killed.summary.value().samples_per_s, finished.summary->samples_per_s);
  EXPECT_EQ(killed.summary->samples_per_s_ci95, finished.summary->samples_per_s_ci95);
}

}  // namespace
}  // namespace ddpbench
