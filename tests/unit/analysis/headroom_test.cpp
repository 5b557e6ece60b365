#include "analysis/findings/headroom.hpp"

#include <gmock/gmock.h>

#include "analysis/diagnose/candidates.hpp"
#include "analysis/findings/causes/python_loader.hpp"
#include "analysis/findings/findings.hpp"
#include "runs.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::Not;

/// ResNet-50 on an H100 with 16 cores, whose own loader was just fast enough.
Result h100_on_photos(int workers, double dataloader_images_per_s) {
  Result result = healthy_run(1);
  result.config["decoder"] = std::string("reference");
  set_step(result, 1000 * 100 / 4578.0);
  result.ranks[0].ledger_ms[Part::forward] = 7;
  result.ranks[0].ledger_ms[Part::backward] = 14.8;
  result.ranks[0].loader = RankLoader{workers, 0.03, 1.57, 0.5, 2.1, 110};
  result.loader = LoaderReport{.workers = workers};
  result.loader->dataloader = {workers, dataloader_images_per_s, "measured"};
  add_headroom(result);
  return result;
}

TEST(Headroom, ADataLoaderThatIsTooSlowLeadsInsteadOfCompute) {
  const Result result = h100_on_photos(12, 2969);
  EXPECT_NEAR(result.loader->headroom.value(), 1.248, 0.001);
  EXPECT_NEAR(result.loader->dataloader_headroom.value(), 0.649, 0.001);
  const Findings findings = find_causes(result);
  ASSERT_EQ(named(findings), (Named{{"python_loader", {0}}}));
  EXPECT_THAT(findings[0].evidence, HasSubstr("2969 images/s (measured here"));
  EXPECT_THAT(findings[0].evidence, HasSubstr("64% of the 4578"));
  EXPECT_THAT(findings[0].remedy, HasSubstr("about 23 workers per rank with a core each"));
  EXPECT_THAT(findings[0].remedy, HasSubstr("ddpbench watch"));
  EXPECT_FALSE(findings[0].cost_ms);
  EXPECT_FALSE(findings[0].flags);
}

TEST(Headroom, WithFreeCoresTheRemedyIsMoreWorkers) {
  Result result = h100_on_photos(12, 2969);
  result.machine.hosts[0].ranks[0].usable_cores = 32;
  EXPECT_THAT(find_causes(result).at(0).pytorch.value(), HasSubstr("num_workers=23"));
}

TEST(Headroom, ADataLoaderThatIsFastEnoughIsNoFinding) {
  const Result result = h100_on_photos(15, 4700);
  EXPECT_EQ(named(find_causes(result)), (Named{{"compute", {0}}}));
  EXPECT_EQ(candidates_for(result).at(0).pointless, "the loader keeps up");
}

TEST(Headroom, NoSkippedExperimentSaysThatAllIsWell) {
  const std::vector<Candidate> candidates = candidates_for(h100_on_photos(12, 2283));
  EXPECT_THAT(candidates.at(0).pointless.value(), HasSubstr("a DataLoader would be too slow"));
  for (const Candidate& candidate : candidates) {
    EXPECT_THAT(candidate.pointless.value_or(""), Not(HasSubstr("keeps up")));
  }
}

TEST(Headroom, AStarvedRunHasOneFindingThatAlsoGivesTheDataLoadersRate) {
  Result result = h100_on_photos(4, 937);
  delay(result, 0, Part::data_wait, 31);
  add_headroom(result);
  EXPECT_NEAR(result.loader->headroom.value(), 1, 0.01);
  const Findings findings = find_causes(result);
  ASSERT_EQ(named(findings), (Named{{"loader", {0}}}));
  EXPECT_THAT(findings[0].evidence, HasSubstr("DataLoader delivers 937 images/s"));
}

TEST(Headroom, ACostlyFaultOfTheRunItselfComesFirst) {
  Result result = healthy_run();
  add_loaders(result, 6);
  delay(result, 2, Part::backward, 30);
  result.loader->dataloader = {6, 2000, "estimated", "no Python with torchvision was found"};
  add_headroom(result);
  const Findings findings = find_causes(result);
  ASSERT_EQ(named(findings), (Named{{"straggler", {2}}, {"python_loader", {0, 1, 2, 3}}}));
  EXPECT_THAT(findings[1].evidence, HasSubstr("estimated with 2 times"));
  EXPECT_THAT(findings[1].evidence, HasSubstr("because no Python"));
}

TEST(Headroom, TheWorstRankAndItsCoresDecide) {
  Result result = healthy_run();
  add_loaders(result, 8);
  add_headroom(result);
  EXPECT_DOUBLE_EQ(result.loader->headroom.value(), 2);
  EXPECT_FALSE(result.loader->dataloader_headroom);
  result.machine.hosts[0].ranks[3].usable_cores = 5;
  add_headroom(result);
  EXPECT_DOUBLE_EQ(result.loader->headroom.value(), 1.25);
}

TEST(Headroom, AWaitForTheGpusDecoderLeavesNone) {
  Result result = healthy_run(1);
  result.config["decoder"] = std::string("gpu");
  add_loaders(result, 12);
  delay(result, 0, Part::data_wait, 50);
  add_headroom(result);
  EXPECT_EQ(result.loader->headroom, 1);
}

TEST(Headroom, OnlyTheWorkersOwnWorkIsSlowerInPython) {
  const RankLoader loader{4, 4, 2, 1, 3, 110};
  EXPECT_DOUBLE_EQ(deliverable_images_per_s(loader, 16, 2).value(), 400);
  EXPECT_DOUBLE_EQ(deliverable_images_per_s(loader, 1.5, 2).value(), 250);
  EXPECT_FALSE(deliverable_images_per_s(RankLoader{4}, 16));
}

TEST(Headroom, TheLoaderCommandIsJudgedAtItsMostWorkers) {
  Result result;
  LoaderStudy& study = result.loader_study.emplace();
  study.warm = {{.workers = 1, .rank_images_per_s = {500, 500}},
                {.workers = 4, .rank_images_per_s = {2000, 1500}}};
  study.dataloader = {4, 1600, "measured"};
  add_headroom(result);
  EXPECT_TRUE(detect_python_loader(result).empty());
  study.target_images_per_s = 2000;
  add_headroom(result);
  EXPECT_EQ(study.headroom, 1.5);
  EXPECT_EQ(study.dataloader_headroom, 0.8);
  EXPECT_THAT(detect_python_loader(result).at(0).remedy, HasSubstr("about 6 workers"));
}

TEST(Headroom, StoredFindingsStay) {
  Result result = h100_on_photos(12, 2969);
  result.findings = {{.cause = "compute", .ranks = {0}}};
  EXPECT_EQ(named(findings_of(result)), (Named{{"compute", {0}}}));
}

}  // namespace
}  // namespace ddpbench
