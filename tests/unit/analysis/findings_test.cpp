#include "analysis/findings/findings.hpp"

#include <gmock/gmock.h>

#include "results/io/json.hpp"
#include "runs.hpp"

namespace ddpbench {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::vector<int> everyone() { return {0, 1, 2, 3}; }
Named causes(const Result& result) { return named(find_causes(result)); }
Finding first(const Result& result) { return find_causes(result).at(0); }

/// Telemetry as result.json records it.
void record(Result& result, int rank, const std::string& fields) {
  const std::string text = R"({"rank": 0, "host": "", "device": "", "step_ms": {}, "ledger_ms": {},
      "host_lead_ms": {}, "telemetry": {"samples": 100, "seconds": 10, )" +
                           fields + "}}";
  result.ranks.at(rank).telemetry = from_json_text<RankResult>(text, "test").telemetry;
}

TEST(Findings, AHealthyRunGetsComputeAlone) {
  Result result = healthy_run();
  delay(result, -1, Part::allreduce_exposed, 5);
  delay(result, 2, Part::backward, 4);
  result.ranks[0].host_bound = {"forward"};
  result.config["inject"] = "rank=1,phase=data,ms=200"s;
  EXPECT_EQ(causes(result), (Named{{"compute", everyone()}}));
}

TEST(Findings, EquallySlowLoadersAreAllNamedThoughOneGetsTheWait) {
  Result result = healthy_run();
  add_loaders(result, 2);
  delay(result, 3, Part::data_wait, 100);
  EXPECT_EQ(causes(result), (Named{{"loader", everyone()}}));
  EXPECT_EQ(first(result).cost_ms, 100);
  EXPECT_EQ(first(result).flags, "--workers 6");
  EXPECT_THAT(first(result).pytorch.value(), HasSubstr("num_workers=6"));
  for (RankCpus& cpus : result.machine.hosts[0].ranks) cpus.usable_cores = 3;
  EXPECT_FALSE(first(result).flags);
  EXPECT_THAT(first(result).remedy, HasSubstr("about 4.0 cores"));
}

TEST(Findings, OneSlowLoaderIsToldByItsStages) {
  Result result = healthy_run();
  add_loaders(result, 15);
  delay(result, 1, Part::data_wait, 100);
  result.ranks[1].loader = RankLoader{15, 1, 27, 2, 30, 2000};
  EXPECT_EQ(causes(result), (Named{{"loader", {1}}}));
  EXPECT_THAT(first(result).evidence, HasSubstr("2000 KiB"));
  result.ranks[1].loader = RankLoader{15, 26, 3, 1, 4, 110};
  EXPECT_EQ(causes(result), (Named{{"storage", {1}}}));
  EXPECT_EQ(first(result).flags, "--workers 45");
  result.ranks[1].loader = RankLoader{15, 1, 22, 7, 4, 110};
  result.machine.hosts[0].ranks[1] = {1, "4-5", 2, std::nullopt, 2};
  EXPECT_EQ(causes(result), (Named{{"cpu_binding", {1}}}));
}

TEST(Findings, WithoutFreeCoresTheNextDecoderIsAdvised) {
  Result result = healthy_run(1);
  add_loaders(result, 2);
  delay(result, 0, Part::data_wait, 100);
  result.machine.hosts[0].ranks[0].usable_cores = 3;
  result.config["decoder"] = "reference"s;
  EXPECT_EQ(first(result).flags, "--decoder fast");
  result.config["decoder"] = "fast"s;
  EXPECT_EQ(first(result).flags, "--decoder gpu");
  result.config["decoder"] = "gpu"s;
  EXPECT_FALSE(first(result).flags);
  EXPECT_THAT(first(result).remedy, testing::Not(HasSubstr("decoder")));
}

TEST(Findings, WorkersThatWaitForACoreAreNotMultiplied) {
  Result result = healthy_run(1);
  delay(result, 0, Part::data_wait, 100);
  result.ranks[0].loader = RankLoader{15, 0, 20, 10, 4, 110};
  EXPECT_THAT(first(result).remedy, HasSubstr("no free core"));
}

TEST(Findings, WorkersThatOnlyReadForTheGpuDoNotFrameTheStorage) {
  Result result = healthy_run(1);
  result.config["decoder"] = "gpu"s;
  delay(result, 0, Part::data_wait, 100);
  result.ranks[0].loader = RankLoader{4, 0.04, 0.01, 0, 0.05, 110};
  EXPECT_EQ(causes(result), (Named{{"loader", {0}}}));
  EXPECT_EQ(first(result).flags, "--decoder fast");
  result.ranks[0].loader->read_ms = 8;
  EXPECT_EQ(causes(result), (Named{{"storage", {0}}}));
}

TEST(Findings, TheTunedEngineIsNotToldToUseGraphs) {
  Result result = healthy_run(1);
  result.ranks[0].host_bound = {"forward", "backward"};
  EXPECT_THAT(first(result).remedy, HasSubstr("CUDA graphs"));
  result.config["engine"] = "tuned"s;
  EXPECT_THAT(first(result).remedy, testing::Not(HasSubstr("graph")));
}

TEST(Findings, TheStragglerIsNamedAndNotThoseThatWait) {
  Result result = healthy_run();
  delay(result, 2, Part::backward, 30);
  EXPECT_EQ(causes(result), (Named{{"straggler", {2}}}));
  EXPECT_NEAR(first(result).cost_ms.value(), 30, 1e-9);
}

TEST(Findings, ASteadilySlowRankIsNamedUnlessTheRunIsNoisier) {
  Result result = healthy_run();
  delay(result, 2, Part::backward, 8);
  EXPECT_EQ(causes(result), (Named{{"straggler", {2}}}));
  EXPECT_NEAR(first(result).cost_ms.value(), 8, 1e-9);
  const double rate = result.summary->samples_per_s.value();
  result.summary->samples_per_s_ci95 = {{0.9 * rate, 1.1 * rate}};
  EXPECT_EQ(causes(result), (Named{{"compute", everyone()}}));
  result.summary->samples_per_s.reset();  // As with an unknown batch.
  result.ranks[0].step_ms_by_fifth = {107, 109, 108, 108, 108};
  EXPECT_EQ(causes(result), (Named{{"straggler", {2}}}));
}

TEST(Findings, ARankThatIsSteadilyLateForItsBatchIsAStraggler) {
  Result result = healthy_run();
  delay(result, 2, Part::data_wait, 8);
  EXPECT_EQ(causes(result), (Named{{"straggler", {2}}}));
  EXPECT_NEAR(first(result).cost_ms.value(), 8, 1e-9);
  EXPECT_THAT(first(result).evidence, HasSubstr("Rank 2 waited for its batch"));
  EXPECT_THAT(first(result).remedy, HasSubstr("loader"));
  const double rate = result.summary->samples_per_s.value();
  result.summary->samples_per_s_ci95 = {{0.9 * rate, 1.1 * rate}};
  EXPECT_EQ(causes(result), (Named{{"compute", everyone()}}));

  Result even = healthy_run();
  delay(even, -1, Part::data_wait, 8);
  EXPECT_EQ(causes(even), (Named{{"compute", everyone()}}));
}

TEST(Findings, APauseFramesNoOtherCause) {
  for (const auto& [culprit, part] : {std::pair{-1, Part::allreduce_exposed},
                                      {1, Part::data_wait},
                                      {1, Part::forward},
                                      {-1, Part::peer_wait}}) {
    Result result = healthy_run();
    delay(result, culprit, part, 50);
    result.ranks[1].paused_ms = 50;
    result.ranks[0].step_ms_by_fifth = {250, 200, 100, 100, 100};
    EXPECT_EQ(causes(result), (Named{{"straggler", {1}}})) << name_of(part);
  }
}

TEST(Findings, TheCostliestComesFirst) {
  Result result = healthy_run();
  result.allreduce->sync_bn_collectives = 106;
  delay(result, -1, Part::allreduce_exposed, 40);
  delay(result, -1, Part::sync_bn, 30);
  EXPECT_EQ(causes(result), (Named{{"allreduce", everyone()}, {"sync_bn", everyone()}}));
  delay(result, -1, Part::peer_wait, 20);
  EXPECT_EQ(first(result).cause, "sync_bn");
  EXPECT_EQ(first(result).flags, "--no-sync-bn");
}

TEST(Findings, RanksThatAreLateInTurnAreNotBlamedOnAFastLink) {
  Result result = healthy_run();
  delay(result, -1, Part::peer_wait, 30);
  EXPECT_EQ(causes(result), (Named{{"straggler", everyone()}}));
}

TEST(Findings, OneRunGivesNoCostForWhatItCannotMeasure) {
  Result result = healthy_run(1);
  result.precision_effective = "tf32";
  result.config["channels_last"] = false;
  EXPECT_EQ(causes(result), (Named{{"precision", {0}}, {"layout", {0}}}));
  EXPECT_FALSE(first(result).cost_ms);
  result.precision_effective = "fp32";
  EXPECT_EQ(causes(result), (Named{{"precision", {0}}}));
  result.ranks[0].host_bound = {"forward", "backward"};
  EXPECT_EQ(causes(result), (Named{{"host_bound", {0}}}));
  EXPECT_FALSE(first(result).cost_ms);
  EXPECT_EQ(first(result).flags, "--batch-size 400");
  result.caveats = {"shared_gpu"};
  EXPECT_TRUE(causes(result).empty());
}

TEST(Findings, ALargeOptimizerShareAsksForALargerBatchIfItFits) {
  Result result = healthy_run(1);
  delay(result, 0, Part::optimizer, 25);
  EXPECT_EQ(causes(result), (Named{{"batch_size", {0}}}));
  result.ranks[0].peak_allocated_mib = 30000;
  EXPECT_EQ(first(result).cause, "compute");
}

TEST(Findings, EveryCauseIsFoundByItsName) {
  for (const Cause* cause : all_causes()) EXPECT_EQ(&cause_named(cause->name), cause);
  EXPECT_EQ(&cause_named("from_a_newer_version"), &kUnknownCause);
}

TEST(Findings, OtherProducersGetFindingsFromTheLedgerAloneAndNoFlags) {
  for (const char* producer : {"watch", "trace"}) {
    Result result = healthy_run();
    delay(result, -1, Part::allreduce_exposed, 40);
    delay(result, 1, Part::data_wait, 60);
    result.findings = find_causes(result);
    ASSERT_EQ(findings_of(result).at(1).flags, "--grad-compression fp16");
    result.producer = producer;
    EXPECT_FALSE(findings_of(result).at(1).flags);
    EXPECT_TRUE(findings_of(result).at(1).pytorch);

    result.config.clear();
    result.allreduce.reset();
    result.ranks[1].loader = RankLoader{.workers = 2};
    if (result.producer == "trace") result.imported = ImportedLog{};
    EXPECT_EQ(causes(result), (Named{{"loader", {1}}, {"allreduce", everyone()}}));
    for (const Finding& finding : find_causes(result)) {
      EXPECT_THAT(finding.evidence, testing::Not(HasSubstr(" 0.0 ms")));
    }
  }
}

TEST(Findings, SlowEarlyStepsAreWarmUp) {
  Result result = healthy_run(1);
  result.ranks[0].step_ms_by_fifth = {160, 100, 80, 80, 80};
  EXPECT_EQ(causes(result), (Named{{"warmup", {0}}}));
  EXPECT_EQ(first(result).cost_ms, 20);
  result.ranks[0].step_ms_by_fifth = {80, 160, 100, 80, 80};
  EXPECT_EQ(first(result).cause, "compute");
  result.warmup = Warmup{};
  result.summary->step_ms = {.mean = 100, .p50 = 60, .max = 4060};
  EXPECT_EQ(first(result).cost_ms, 40);
}

TEST(Findings, HeatIsThrottlingAndNotAStraggler) {
  Result result = healthy_run();
  record(result, 2, R"("throttled": {"thermal": 0.8, "power_cap": 0.2},
      "sm_clock_mhz": {"mean": 1160, "min": 900, "max": 1740},
      "temperature_c": {"mean": 88, "min": 84, "max": 91})");
  delay(result, 2, Part::backward, 35);
  EXPECT_EQ(causes(result), (Named{{"throttling", {2}}}));
  EXPECT_NEAR(first(result).cost_ms.value(), 35, 1e-9);
  EXPECT_THAT(first(result).evidence, HasSubstr("thermal in 80% of the samples. Its clock"));
}

TEST(Findings, APowerCapIsThrottlingOnlyBelowTheDefault) {
  Result result = healthy_run(1);
  record(result, 0,
         R"("throttled": {"power_cap": 1}, "power_w": {"mean": 198, "min": 190, "max": 204},
      "sm_clock_mhz": {"mean": 1305, "min": 1200, "max": 1400})");
  EXPECT_EQ(causes(result), (Named{{"compute", {0}}}));
  result.machine.hosts[0].gpus[0].power_limit_w = 200;
  EXPECT_EQ(causes(result), (Named{{"throttling", {0}}}));
  EXPECT_NEAR(first(result).cost_ms.value(), 25, 1e-9);
}

TEST(Findings, APcieLinkIsJudgedUnderLoadOnly) {
  Result result = healthy_run();
  record(result, 0, R"("pcie_generation": 4, "pcie_width": 16)");
  record(result, 1, R"("pcie_generation": 2, "pcie_width": 16)");
  result.machine.hosts[0].gpus[3].pcie_generation = 1;  // As inspected before the run.
  EXPECT_EQ(causes(result), (Named{{"compute", everyone()}, {"link", {1}}}));
  delay(result, 1, Part::data_wait, 20);
  result.ranks[1].data_copy_ms = 20;
  EXPECT_EQ(causes(result), (Named{{"link", {1}}}));
  EXPECT_THAT(first(result).evidence, HasSubstr("Gen2 x16 at best, of Gen4 x16"));
  delay(result, 1, Part::data_wait, 900);
  EXPECT_EQ(causes(result), (Named{{"loader", {1}}}));
}

}  // namespace
}  // namespace ddpbench
