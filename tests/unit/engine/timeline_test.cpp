#include "engine/timing/timeline.hpp"

#include <gtest/gtest.h>

#include "support/system.hpp"

namespace ddpbench {
namespace {

/// A device that has been given work up to `queued`, and has done it up to `done`.
struct FakeClock final : ReplayClock {
  static double at(const Stamp& stamp) { return *static_cast<double*>(stamp.get()); }

  Stamp stamp() override { return std::make_shared<double>(queued); }
  bool reached(const Stamp& stamp) override { return at(stamp) <= done; }
  double ms_between(const Stamp& first, const Stamp& second) override {
    EXPECT_TRUE(reached(first) && reached(second));
    return at(second) - at(first);
  }
  std::optional<double> host_time(const Stamp& stamp) override { return origin + at(stamp); }
  /// Its graphs are captured from time 0.
  void prepare_replay() override { replay_start = queued; }
  Stamp replayed(const Stamp& place) override {
    return std::make_shared<double>(replay_start + at(place));
  }

  double replay_start = 0;
  double origin = host_ms();
  double queued = 0;
  double done = 0;
};

struct TimelineTest : testing::Test {
  void queue_step(double forward_ms) {
    timeline.record(Activity::forward, [&] { clock->queued += forward_ms; });
    timeline.record(
        Activity::bucket, [&] { clock->queued += 3; }, 64);
    clock->queued += 2;
    timeline.end_step();
  }

  FakeClock* clock = new FakeClock;
  Timeline timeline{std::unique_ptr<Clock>(clock)};
};

TEST_F(TimelineTest, ReadsOnlyStepsThatTheDeviceHasFinished) {
  timeline.start();
  queue_step(10);
  queue_step(20);
  EXPECT_TRUE(timeline.take_finished().empty());
  clock->done = 39;
  EXPECT_EQ(timeline.take_finished().at(0).step_ms, 15);
  clock->done = 40;
  const RankStep second = timeline.take_finished().at(0);
  EXPECT_EQ(second.step_ms, 25);
  EXPECT_EQ(second.intervals.at(1).begin_ms, 20);
  EXPECT_EQ(second.intervals.at(1).bytes, 64);
  EXPECT_EQ(second.last_transfer_end_ms, -2);
}

TEST_F(TimelineTest, TimeBetweenStepsCountsUnlessItRestarts) {
  timeline.start();
  queue_step(10);
  clock->queued += 100;
  queue_step(10);
  clock->queued += 100;
  timeline.start();
  queue_step(10);
  clock->done = clock->queued;
  const auto steps = timeline.take_finished();
  EXPECT_EQ(steps.at(1).step_ms, 115);
  EXPECT_EQ(steps.at(2).step_ms, 15);
  EXPECT_EQ(steps.at(2).last_transfer_end_ms, 0);
}

TEST_F(TimelineTest, AGraphsIntervalsCountAtEachReplayAndNotAtItsCapture) {
  timeline.start();
  timeline.record_moment(Activity::data);
  const Timeline::Script script =
      timeline.capture([&] { timeline.record(Activity::forward, [&] { clock->queued += 7; }); });
  for (int replay = 0; replay < 2; ++replay) timeline.replay(script, [&] { clock->queued += 10; });
  timeline.end_step();
  clock->done = clock->queued;
  const std::vector<StepInterval> intervals = timeline.take_finished().at(0).intervals;
  ASSERT_EQ(intervals.size(), 3);
  EXPECT_EQ(intervals[0].activity, Activity::data);
  EXPECT_EQ(intervals[1].begin_ms, 7);
  EXPECT_EQ(intervals[2].begin_ms, 17);
  EXPECT_EQ(intervals[2].length(), 7);
}

TEST_F(TimelineTest, TheLeadIsHowFarTheDeviceRunsBehindTheHost) {
  timeline.start();
  queue_step(1e6);
  clock->done = clock->queued;
  EXPECT_NEAR(timeline.take_finished().at(0).intervals.at(0).lead_ms, 1e6, 1e4);
}

}  // namespace
}  // namespace ddpbench
