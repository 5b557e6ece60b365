#include <gtest/gtest.h>

#include "logs.hpp"
#include "results/io/json.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

// The mean step is 600 ms, of which 210 ms are data wait. No printed step shows a stall.
const Job kStalling{.stall_s = 2, .stall_is_data = true};

TEST(Formats, EachGivesTheMeanOfAllSteadySteps) {
  const std::vector<std::tuple<Lines, std::string, bool>> logs = {
      {timm_log(kStalling), "timm", true},
      {example_log(kStalling), "pytorch_example", true},
      {example_log(kStalling, false), "pytorch_example", true},
      {apex_log(kStalling), "apex", false},
      {early_apex_log(kStalling), "apex", true},
      {torchvision_log(kStalling), "torchvision", true},
      {dle_log(kStalling), "deep_learning_examples", false}};
  for (const auto& [lines, format, has_data] : logs) {
    SCOPED_TRACE(lines.back());
    const Result result = import_one(lines, {.global_batch = 1024});
    EXPECT_EQ(result.imported.value().format, format);
    EXPECT_EQ(result.status, Status::complete);
    EXPECT_EQ(result.label, "job");
    EXPECT_NEAR(step_ms(result), 600, 0.6);
    EXPECT_NEAR(result.summary->samples_per_s.value(), 1024 / 0.6, 2);
    EXPECT_FALSE(result.summary->step_ms.p50);
    EXPECT_TRUE(result.warnings.empty());
    ASSERT_EQ(result.summary->data_wait_ms.mean.has_value(), has_data);
    EXPECT_NEAR(result.summary->data_wait_ms.mean.value_or(210), 210, 0.6);
    const std::string json = to_json_text(result);
    EXPECT_EQ(to_json_text(from_json_text<Result>(json, "")), json);
  }
}

TEST(Formats, PercentilesComeFromLogsOfEveryStep) {
  const Job job{.stall_s = 2, .every = 1};
  for (const Lines& lines : {timm_log(job), example_log(job), apex_log(job), dle_log(job)}) {
    const Result result = import_one(lines);
    EXPECT_NEAR(step_ms(result), 600, 0.1);
    EXPECT_NEAR(result.summary->step_ms.p50.value(), 400, 0.1);
    EXPECT_NEAR(result.summary->step_ms.max.value(), 2400, 0.1);
    EXPECT_NEAR(result.startup_s.seconds.at(0).second, 30.4, 0.01);
    EXPECT_EQ(result.warmup.value().steps, 1);
  }
}

TEST(Formats, TimeTimesRateIsTheBatchEvenForShortSteps) {
  for (const int batch : {7, 200, 1000, 1536, 2049}) {
    const Job job{.step_s = 0.0124, .batch = batch};
    for (const Lines& lines : {timm_log(job), apex_log(job)}) {
      const Result result = import_one(lines);
      EXPECT_EQ(result.summary.value().global_batch, batch);
      EXPECT_EQ(result.imported->inferred, Lines{"global_batch"});
      EXPECT_NEAR(step_ms(result), 12.4, 0.03);
    }
  }
}

TEST(Formats, AShortLastBatchChangesNeitherBatchNorTime) {
  const Result result =
      import_one(timm_log({}) + Lines{timm_log({.batch = 96, .steps = 211}).back()});
  EXPECT_EQ(result.summary.value().global_batch, 1024);
  EXPECT_NEAR(step_ms(result), 400, 0.6);
}

TEST(Formats, AnUnstatedBatchIsAskedForAndAStatedOneWins) {
  const Result unknown = import_one(example_log({}));
  EXPECT_FALSE(unknown.summary.value().samples_per_s);
  EXPECT_FALSE(unknown.summary->world_size);
  EXPECT_NE(unknown.warnings.at(0).find("--global-batch"), std::string::npos);

  const Result stated =
      import_one(dle_log({}), {.global_batch = 64, .world_size = 2, .label = "x"});
  EXPECT_EQ(stated.summary.value().global_batch, 1024);
  EXPECT_EQ(stated.summary->world_size, 8);
  EXPECT_EQ(stated.warnings.size(), 2U);
  EXPECT_EQ(stated.label, "x");
  EXPECT_EQ(stated.config.at("channels_last"), Setting(true));
}

TEST(Formats, TorchvisionsRateIsOneRanks) {
  const Lines lines = torchvision_log({});
  const Result alone = import_one(lines);
  EXPECT_FALSE(alone.summary.value().samples_per_s);
  EXPECT_NEAR(alone.imported->images_per_s_per_rank.value(), 128 / 0.4, 0.1);
  EXPECT_NEAR(import_one(lines, {.world_size = 8}).summary.value().samples_per_s.value(), 2560, 1);
  const Lines arguments = {
      "Namespace(test_batch_size=1, batch_size=128, model='vit', world_size=8)"};
  const Result stated = import_one(arguments + lines);
  EXPECT_EQ(stated.summary.value().global_batch, 1024);
  EXPECT_TRUE(stated.imported->inferred.empty());
  EXPECT_EQ(stated.config.at("workload"), Setting("vit"));
}

TEST(Formats, TorchvisionsEtaCoversWhatItsWindowMisses) {
  for (const int steps_per_epoch : {5005, 500000}) {
    const Result result = import_one(torchvision_log(
        {.stall_s = 2, .steps = 211, .steps_per_epoch = steps_per_epoch, .every = 35}));
    EXPECT_NEAR(step_ms(result), 600, 0.6);
    EXPECT_FALSE(has_caveat(result, "sampled_steps"));
  }
  const Result brief =
      import_one(torchvision_log({.startup_s = 1, .steps_per_epoch = 201, .every = 50}));
  EXPECT_NEAR(step_ms(brief), 400, 0.1);
  EXPECT_TRUE(has_caveat(brief, "sampled_steps"));
}

TEST(Formats, DeepLearningExamplesDataTimeCountsOnlyWithoutStartUp) {
  EXPECT_FALSE(import_one(dle_log({.every = 1})).summary.value().data_wait_ms.mean);
  const Lines later = dle_log({.startup_s = 0, .epoch = 1, .every = 1});
  EXPECT_NEAR(data_ms(import_one(dle_log({.every = 1}) + later)), 10, 0.01);
}

TEST(Formats, AnExcerptIsNotStartUpAndCoarseMeansAreFlagged) {
  const Lines lines = example_log({.steps = 2001});
  const Result excerpt = import_one({lines.end() - 3, lines.end()}, {.global_batch = 8});
  EXPECT_TRUE(excerpt.startup_s.seconds.empty());
  EXPECT_NE(excerpt.warnings.at(0).find("uncertain"), std::string::npos);
  const Result single = import_one({lines.back()});
  EXPECT_TRUE(has_caveat(single, "includes_startup"));
  EXPECT_NEAR(step_ms(single), 415, 0.5);
}

/// 4 ranks on 2 hosts, with 10 us of latency and 10 GB/s. `columns` lie between type and time.
Lines nccl_log(const char* columns, double bus_factor, const char* before_figures = "") {
  Lines lines = {"# nThread 1 nGpus 1 minBytes 8 maxBytes 134217728 step: 2(factor)"};
  for (int rank = 0; rank < 4; ++rank) {
    lines.push_back(
        printed("#  Rank %2d Group  0 Pid 71 on host%d device  0 [0x3d] Some GPU", rank, rank / 2));
  }
  for (long bytes = 8; bytes <= 134217728; bytes *= 8) {
    const double time_us = 10 + static_cast<double>(bytes) / 1e4;
    const double algbw = static_cast<double>(bytes) / time_us / 1000;
    lines.push_back(printed("%12ld %12ld   float %s%s %7.1f %6.2f %6.2f  N/A  99.0  1.00  1.00  0",
                            bytes, bytes / 4, columns, before_figures, time_us, algbw,
                            algbw * bus_factor));
  }
  return lines;
}

const Lines kNcclFooter = {"# Out of bounds values : 0 OK", "# Avg bus bandwidth    : 3.1"};

TEST(NcclTests, ReadsEveryLayoutOfColumns) {
  const char* debug = "host0:71:71 [0] NCCL INFO Launch mode Parallel\n";
  for (const Lines& lines : {nccl_log("sum -1", 1.5), nccl_log("sum", 1.5), nccl_log("1", 1.5),
                             nccl_log("", 1.5), nccl_log("sum -1", 1.5, debug)}) {
    const Result result = import_text(text_of(lines + kNcclFooter, "[1,0]<stdout>:")).at(0);
    const CollectiveSweep sweep = result.collectives.value();
    EXPECT_EQ(result.status, Status::complete);
    EXPECT_FALSE(result.summary);
    EXPECT_EQ(sweep.operation, "all_reduce");
    EXPECT_EQ(sweep.ranks, 4);
    EXPECT_EQ(sweep.hosts, 2);
    EXPECT_EQ(result.machine.hosts.at(1).gpus.at(1).name, "Some GPU");
    ASSERT_EQ(sweep.rows.size(), 9U);
    EXPECT_EQ(sweep.rows.front().time_us, 10);
    EXPECT_EQ(sweep.rows.back().bytes, 134217728);
    EXPECT_EQ(sweep.rows.back().bus_gb_per_s, 14.99);
  }
}

TEST(NcclTests, KeepsTablesApartWithTheirOwnEndings) {
  const auto results =
      import_text(text_of(Lines{"# Collective test starting: all_gather_perf"} +
                          nccl_log("none -1", 0.75) + kNcclFooter + nccl_log("sum 0", 1) +
                          Lines{"# Out of bounds values : 3 FAILED"} + nccl_log("sum", 1.5) +
                          Lines{"host0: Test NCCL failure common.cu:1 'remote process exited'"}));
  ASSERT_EQ(results.size(), 3U);
  EXPECT_EQ(results[0].collectives.value().operation, "all_gather");
  EXPECT_EQ(results[0].status, Status::complete);
  EXPECT_EQ(results[1].collectives.value().operation, "reduce");
  EXPECT_EQ(results[1].status, Status::failed);
  EXPECT_EQ(results[2].status, Status::failed);
}

}  // namespace
}  // namespace ddpbench
