#include "ledger/ledger.hpp"

#include <gtest/gtest.h>

#include <random>

#include "ledger/statistics.hpp"
#include "ledger/tally.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// Lays a rank's phases end to end, from 0.
class StepBuilder {
 public:
  StepBuilder& then(Activity activity, double ms, float lead_ms = -1) {
    step_.step_ms += ms;
    return at(activity, step_.step_ms - ms, step_.step_ms, lead_ms);
  }
  StepBuilder& at(Activity activity, double begin, double end, float lead_ms = -1) {
    step_.intervals.push_back({activity, lead_ms, begin, end, 1'000'000});
    return *this;
  }
  StepBuilder& bucket(double ready, double begin, double end) {
    return at(Activity::bucket_ready, ready, ready).at(Activity::bucket, begin, end);
  }
  RankStep done() const { return step_; }

 private:
  RankStep step_;
};

double part(const StepLedger& step, std::size_t rank, Part which) {
  return step.ranks.at(rank).ledger[which].value();
}

TEST(Ledger, WaitingInAMetricsAllReduceIsNotItsCost) {
  const auto rank = [](double forward_ms) {
    return StepBuilder()
        .then(Activity::forward, forward_ms)
        .then(Activity::metrics, 43 - forward_ms)
        .at(Activity::metric_reduce, forward_ms + 1, 42)
        .done();
  };
  const StepLedger ledger = make_ledger(std::vector{rank(10), rank(40)});
  EXPECT_EQ(part(ledger, 0, Part::metrics), 3);
  EXPECT_EQ(part(ledger, 0, Part::peer_wait), 30);
  EXPECT_EQ(part(ledger, 0, Part::other), 0);
  EXPECT_EQ(part(ledger, 1, Part::metrics), 3);
}

TEST(Ledger, OneRankHasOnlyItsOwnPartsAndTheRest) {
  RankStep step = StepBuilder()
                      .then(Activity::data, 1)
                      .then(Activity::forward, 10)
                      .then(Activity::backward, 20)
                      .then(Activity::optimizer, 2)
                      .done();
  step.step_ms += 0.5;
  const StepLedger ledger = make_ledger({&step, 1});
  EXPECT_EQ(part(ledger, 0, Part::backward), 20);
  EXPECT_EQ(part(ledger, 0, Part::other), 0.5);
  EXPECT_FALSE(ledger.ranks[0].ledger[Part::peer_wait]);
  EXPECT_FALSE(ledger.ranks[0].ledger[Part::allreduce_exposed]);
}

TEST(Ledger, AStalledRankIsItsPeersWaitAndNotAllReduce) {
  const std::array ranks = {StepBuilder()
                                .then(Activity::data, 0)
                                .then(Activity::backward, 125)
                                .bucket(10, 10, 116)
                                .bucket(20, 116, 124)
                                .done(),
                            StepBuilder()
                                .then(Activity::data, 100)
                                .then(Activity::backward, 25)
                                .bucket(110, 110, 116)
                                .bucket(120, 120, 124)
                                .done()};
  const StepLedger ledger = make_ledger(ranks);
  for (const std::size_t rank : {0, 1}) {
    EXPECT_EQ(part(ledger, rank, Part::allreduce_exposed), 4);
    EXPECT_EQ(part(ledger, rank, Part::backward), 21);
    EXPECT_EQ(part(ledger, rank, Part::other), 0);
  }
  EXPECT_EQ(part(ledger, 0, Part::peer_wait), 100);
  EXPECT_EQ(part(ledger, 1, Part::peer_wait), 0);
  EXPECT_EQ(ledger.buckets[0].transfer_ms, 6);
  EXPECT_EQ(ledger.buckets[1].transfer_ms, 4);
  EXPECT_EQ(ledger.buckets[1].ready_ms, 20);
}

TEST(Ledger, ABroadcastIsTimedAtItsReceiversUnlessTheRootIsLate) {
  const auto rank = [](double stall, double broadcast) {
    return StepBuilder().then(Activity::data, stall).then(Activity::broadcast, broadcast).done();
  };
  // The root hands over in 1 ms what arrives after 30.
  for (const double stall : {0.0, 200.0}) {
    const StepLedger ledger = make_ledger(std::array{rank(stall, 1), rank(0, stall + 30)});
    EXPECT_EQ(part(ledger, 0, Part::broadcast), 1);
    EXPECT_EQ(part(ledger, 1, Part::broadcast), 30);
    EXPECT_EQ(part(ledger, 1, Part::peer_wait), stall);
  }
  // The root was late because its previous step ended late.
  std::array ranks = {rank(0, 1), rank(0, 80)};
  ranks[0].last_transfer_end_ms = -50;
  EXPECT_EQ(part(make_ledger(ranks), 1, Part::peer_wait), 50);
}

TEST(Ledger, SyncBatchNormBehindABucketIsAllReduce) {
  const auto rank = [](double late) {
    return StepBuilder()
        .then(Activity::forward, 10)
        .at(Activity::sync_bn, 4, 6)
        .then(Activity::backward, 100)
        .bucket(20, 20, 80)
        .at(Activity::sync_bn, 25 + late, 82)
        .bucket(100, 100, 110)
        .done();
  };
  const StepLedger ledger = make_ledger(std::array{rank(0), rank(5)});
  EXPECT_EQ(ledger.sync_bn_collectives, 2);
  EXPECT_EQ(part(ledger, 0, Part::sync_bn), 4);
  EXPECT_EQ(ledger.ranks[0].sync_bn_queued_ms, 50);
  EXPECT_EQ(part(ledger, 0, Part::allreduce_exposed), 60);
  EXPECT_EQ(part(ledger, 0, Part::peer_wait), 5);
  EXPECT_EQ(part(ledger, 0, Part::forward), 8);
  EXPECT_EQ(part(ledger, 0, Part::backward), 33);
  EXPECT_EQ(part(ledger, 1, Part::backward), 38);
}

TEST(Ledger, RanksThatRanDifferentCollectivesAreAnError) {
  const std::array ranks = {StepBuilder().then(Activity::broadcast, 1).done(),
                            StepBuilder().done()};
  EXPECT_THROW(make_ledger(ranks), std::runtime_error);
}

Result tally_of(const std::vector<RankStep>& steps) {
  Tally tally;
  for (const RankStep& step : steps) tally.add(make_ledger({&step, 1}));
  Result result{
      .summary = Summary{.global_batch = 100}, .ranks = {RankResult{}}, .loader = LoaderReport{}};
  tally.fill(result);
  return result;
}

TEST(Tally, ThroughputIncludesTheStalls) {
  std::vector steps(10, StepBuilder().then(Activity::data, 0).then(Activity::forward, 10).done());
  steps[3] = StepBuilder().then(Activity::data, 900).then(Activity::forward, 10).done();
  const Result result = tally_of(steps);
  EXPECT_EQ(result.summary->samples_per_s, 1000);
  EXPECT_EQ(result.summary->step_ms.p50, 10);
  EXPECT_EQ(result.loader->stall_share, 0.9);
  EXPECT_EQ(result.loader->stalled_steps, 1);
  EXPECT_EQ(result.loader->longest_stall_ms, 900);
}

TEST(Tally, APhaseWhoseLeadStaysNearZeroIsHostBound) {
  const Result result = tally_of({StepBuilder()
                                      .then(Activity::forward, 10, 0.02F)
                                      .then(Activity::optimizer, 0, 9)
                                      .then(Activity::backward, 20, 8)
                                      .then(Activity::optimizer, 5, 0)
                                      .done()});
  EXPECT_EQ(result.ranks[0].host_bound, (std::vector<std::string>{"forward", "optimizer"}));
  EXPECT_TRUE(has_caveat(result, "host_bound"));
}

TEST(Tally, ABusyGpuIsNotHostBoundBecauseSyncBatchNormResetsTheLead) {
  const auto host_bound_with = [](float lead_ms) {
    StepBuilder step;
    step.then(Activity::forward, 100, lead_ms);
    for (int layer = 0; layer < 50; ++layer) {
      step.at(Activity::sync_bn, 2 * layer, 2 * layer + 0.1, lead_ms);
    }
    return !tally_of({step.done()}).ranks[0].host_bound.empty();
  };
  EXPECT_FALSE(host_bound_with(1.5F));
  EXPECT_TRUE(host_bound_with(0.02F));
}

TEST(Tally, TheAllReduceTotalIsTheSumOfTheBucketsShown) {
  Tally tally;
  for (const RankStep& step :
       {StepBuilder().then(Activity::backward, 90).bucket(0, 0, 90).done(),
        StepBuilder().then(Activity::backward, 9).bucket(0, 0, 2).bucket(5, 5, 8).done()}) {
    tally.add(make_ledger({&step, 1}));
  }
  Result result{.summary = Summary{.global_batch = 1}, .ranks = {{}}, .allreduce = AllReduce{}};
  tally.fill(result);
  EXPECT_EQ(result.allreduce->total_ms, 5);
}

TEST(Statistics, StudentsQuantilesMatchTheTables) {
  for (const auto& [n, t] :
       {std::pair{1, 12.706}, {4, 2.776}, {5, 2.571}, {9, 2.262}, {120, 1.980}}) {
    EXPECT_NEAR(student_t95(n), t, 1e-3);
  }
  EXPECT_NEAR(student_t(0.001, 2), 31.599, 0.002);
  EXPECT_NEAR(student_t(0.01, 100), 2.626, 0.001);
}

TEST(Statistics, TheIntervalCoversTheTrueRateOfCorrelatedSteps) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  int covered = 0;
  for (int run = 0; run < 400; ++run) {
    std::vector<double> steps(200);
    double drift = 0;
    for (double& ms : steps) ms = 50 + (drift = 0.7 * drift + noise(random));
    const auto [low, high] = throughput_interval(steps, 100).value();
    covered += low <= 2000 && 2000 <= high ? 1 : 0;
  }
  EXPECT_GE(covered, 360);
  EXPECT_LT(covered, 400);
}

TEST(Statistics, ALoadersRoundsAreNotNoise) {
  for (const std::size_t count : {108, 113}) {
    std::vector<double> steps(count, 25);
    for (std::size_t i = 0; i < count; i += 12) steps[i] += 300;  // 50 ms a step over a round.
    const auto [low, high] = throughput_interval(steps, 100, 12).value();
    EXPECT_LE(low, 2000.001);
    EXPECT_GE(high, 1999.999);
    EXPECT_LT(high - low, count == 108 ? 1 : 130);
  }
}

}  // namespace
}  // namespace ddpbench
