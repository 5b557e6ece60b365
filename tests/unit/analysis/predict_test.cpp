#include "analysis/predict/predict.hpp"

#include <gtest/gtest.h>

#include "../made_up.hpp"
#include "analysis/predict/traffic.hpp"
#include "results/io/workload_migration.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kMegabyte = 1'000'000;

/// One rank with a step of 90 ms, whose backward of 60 ms has two buckets of 10 MB.
Result two_buckets() {
  Result run = made_up("box", 100 / 0.090);
  run.allreduce = {.buckets = {{10 * kMegabyte, 30}, {10 * kMegabyte, 60}}};
  return run;
}

/// Two such ranks, whose step has grown to `step_ms`, with `exposed_ms` of it in all-reduce.
Result two_ranks(double step_ms, double exposed_ms) {
  Result run = made_up("box", 200 / 0.090, {{"world_size", std::int64_t{2}}});
  run.allreduce = two_buckets().allreduce;
  run.summary.value().step_ms.mean = step_ms;
  for (RankResult& rank : run.ranks) {
    rank.step_ms.mean = step_ms;
    rank.ledger_ms[Part::allreduce_exposed] = exposed_ms;
  }
  return run;
}

PredictedStep at(int ranks, const Result& run, const LinkModel& link,
                 const std::vector<StepRow>& steps = {}) {
  return predict(run, steps, {link}, {ranks}).prediction.value().rows.at(0);
}

TEST(Traffic, FollowsTheStoredShapeAndKeepsTypesApart) {
  Result run = made_up("box", 100 / 0.090);
  run.config["workload"] = std::string("mine");
  EXPECT_THROW(shape_of(run), InputError);
  ModelShape shape{.tensors = {{100, 2, 3}, {10, 4, 0, true}, {kMegabyte, 2, 1}}};
  run.workload = std::make_shared<WorkloadRecord>(WorkloadRecord{.shape = shape});
  const Traffic traffic = ddp_traffic(shape_of(run), run.config);
  ASSERT_EQ(traffic.buckets.size(), 3);
  EXPECT_EQ(traffic.buckets[0].bytes, 2 * kMegabyte);
  EXPECT_DOUBLE_EQ(traffic.buckets[0].share, 0.25);
  EXPECT_EQ(traffic.buckets[1].bytes, 200);
  EXPECT_EQ(traffic.buckets[2].bytes, 40);
  EXPECT_EQ(traffic.norms.at(0).bytes, 80);
  // At 1 GB/s, two ranks exchange the 2 MB in 2 ms.
  EXPECT_NEAR(at(2, run, LinkModel(0.001, 1)).allreduce_total_ms, 2, 0.01);

  shape.tensors.clear();
  run.workload = std::make_shared<WorkloadRecord>(WorkloadRecord{.shape = shape});
  EXPECT_THROW(shape_of(run), InputError);
}

TEST(Traffic, OfAReleasedResNetHasTorchvisionsParameterAndLayerCounts) {
  const Result run = made_up("", 1);
  const Traffic shape = ddp_traffic(shape_of(run), run.config);
  std::int64_t bytes = 0;
  for (const auto& bucket : shape.buckets) bytes += bucket.bytes;
  EXPECT_EQ(bytes, 4 * 25'557'032);
  EXPECT_EQ(shape.norms.size(), 53);
  EXPECT_EQ(shape.buffer_bytes, 4 * 53'120 + 8 * 53);
  EXPECT_DOUBLE_EQ(shape.buckets.back().share, 1);
}

TEST(LinkModel, TakesTheRingForLargeMessagesAndTheTreeForSmallOnes) {
  const LinkModel link(/*latency_us=*/10, /*gb_per_s=*/1);
  EXPECT_NEAR(link.all_reduce_ms(100 * kMegabyte, 8), 175 + 14 * 0.01, 1e-9);
  EXPECT_NEAR(link.all_reduce_ms(0, 1024), 20 * 0.01, 1e-9);
  EXPECT_NEAR(link.varied(1, true).all_reduce_ms(0, 1024), 2046 * 0.01, 1e-9);
}

TEST(LinkModel, GivesAMeasuredTableBackAndRefusesOneThatShowsTooLittle) {
  CollectiveSweep sweep{
      .operation = "all_reduce", .ranks = 4, .rows = {{8, 20}, {1000, 90}, {kMegabyte, 1520}}};
  const LinkModel link(sweep);
  for (const CollectiveRow& row : sweep.rows) {
    EXPECT_NEAR(link.all_reduce_ms(row.bytes, 4), row.time_us / 1000, 1e-9);
  }
  EXPECT_NEAR(link.gb_per_s(), 1, 1e-9);
  EXPECT_NEAR(link.all_reduce_ms(2 * kMegabyte, 4), 3.02, 1e-9);
  sweep.rows = {{kMegabyte, 1520}, {10 * kMegabyte, 15020}};
  EXPECT_THROW(LinkModel{sweep}, InputError);
  sweep.rows = {{8, 20}, {64, 21}};
  EXPECT_THROW(LinkModel{sweep}, InputError);
}

TEST(LinkModel, AHandshakeForLargePiecesEndsWhenMoreRanksMakeThemSmall) {
  // 1 GB/s and 10 us a hop, and for pieces above 50 kB a round trip before each.
  const LinkModel link(CollectiveSweep{
      .operation = "all_reduce",
      .ranks = 2,
      .rows = {{8, 20}, {100'000, 120}, {200'000, 260}, {1000 * kMegabyte, 1'000'060}}});
  EXPECT_NEAR(link.all_reduce_ms(200'000, 4), 6 * (0.01 + 0.05), 1e-4);
}

TEST(Predict, BackwardHidesAllButTheLastBucketUntilTheyQueue) {
  const PredictedStep fast = at(2, two_buckets(), LinkModel(0, 1));
  EXPECT_NEAR(fast.allreduce_total_ms, 20, 1e-9);
  EXPECT_NEAR(fast.allreduce_exposed_ms, 10, 1e-9);
  EXPECT_NEAR(fast.step_ms, 100 + fast.broadcast_ms, 1e-9);
  EXPECT_NEAR(fast.samples_per_s, 200'000 / fast.step_ms, 1e-9);
  EXPECT_FALSE(fast.sync_bn_ms || fast.peer_wait_ms);
  // From 30 ms on, two transfers of 100 ms each; backward ends at 60.
  EXPECT_NEAR(at(2, two_buckets(), LinkModel(0, 0.1)).allreduce_exposed_ms, 170, 1e-9);
}

TEST(Predict, SyncBatchNormPaysTheLatencyAndWaitsBehindBuckets) {
  Result run = two_buckets();
  run.allreduce.value().sync_bn_collectives = 106;
  // On two ranks an all-gather is one hop and an all-reduce two.
  EXPECT_NEAR(at(2, run, LinkModel(1000, 1e6)).sync_bn_ms.value(), 53 * 3, 0.01);
  EXPECT_GT(at(2, run, LinkModel(0, 1)).allreduce_exposed_ms, 18);
}

TEST(Predict, MoreRanksMeetARareSlowStepMoreOften) {
  std::vector<StepRow> steps;
  steps.reserve(10);
  for (long step = 0; step < 10; ++step) steps.push_back({step, 0, step == 0 ? 180.0 : 80.0});
  const LinkModel link(0, 1e6);
  EXPECT_NEAR(at(2, two_buckets(), link, steps).peer_wait_ms.value(), 0.19 * 100 - 10, 1e-6);
  const PredictedStep many = at(1024, two_buckets(), link, steps);
  EXPECT_NEAR(many.step_ms, 180, 0.01);
  EXPECT_LT(many.step_ms_range[0], 90);
}

TEST(Predict, CommunicationFirstTakesUpTheWaitForData) {
  Result run = two_buckets();
  run.summary.value().step_ms.mean = run.ranks[0].step_ms.mean = 140;
  run.ranks[0].ledger_ms[Part::data_wait] = 50;
  EXPECT_NEAR(at(2, run, LinkModel(0, 1)).step_ms, 140, 1e-9);
  const PredictedStep slow = at(2, run, LinkModel(0, 0.1));
  EXPECT_NEAR(slow.step_ms, 90 + 170 + slow.broadcast_ms, 1e-9);
}

TEST(Predict, RanksAtTheLoadersPaceLoseNothingToEachOther) {
  Result run = two_ranks(/*step_ms=*/200, /*exposed_ms=*/60);
  for (RankResult& rank : run.ranks) rank.ledger_ms[Part::data_wait] = 50;
  const PredictedStep step = at(2, run, LinkModel(0, 1000));
  EXPECT_EQ(step.step_ms, 200);
  EXPECT_EQ(step.efficiency, 1);
}

TEST(Predict, TheMeasuredRunsOwnCommunicationIsTakenOut) {
  const Result run = two_ranks(/*step_ms=*/590, /*exposed_ms=*/500);
  const LinkModel link(0, 1);
  EXPECT_NEAR(at(4, run, link).step_ms, at(4, two_buckets(), link).step_ms, 1e-9);
}

}  // namespace
}  // namespace ddpbench
