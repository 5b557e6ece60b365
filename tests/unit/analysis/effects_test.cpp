#include "analysis/compare/effects.hpp"

#include <gtest/gtest.h>

#include "../made_up.hpp"
#include "analysis/compare/efficiency.hpp"

namespace ddpbench {
namespace {

using namespace std::string_literals;

Side side_of(const std::vector<Result>& results) {
  return {"box", group_repeats(pointers_to(results))};
}

Result on_ranks(std::int64_t ranks, double rate, Settings changes = {}) {
  changes["world_size"] = ranks;
  return made_up("box", rate, changes);
}

TEST(Toggles, CompareCasesThatDifferInOneKey) {
  const std::vector<Result> results = {
      made_up("box", 400, {{"channels_last", true}}), made_up("box", 200),
      made_up("box", 100, {{"precision", "fp32"s}}),
      made_up("box", 50, {{"precision", "fp32"s}, {"channels_last", true}})};
  const Side side = side_of(results);
  const auto effects = toggle_effects(side);
  ASSERT_EQ(effects.size(), 2U);
  EXPECT_EQ(describe_toggle(effects[0]), "NCHW to channels-last");
  EXPECT_DOUBLE_EQ(effects[0].ratios.lowest, 0.5);
  EXPECT_DOUBLE_EQ(effects[0].ratios.highest, 2);
  EXPECT_EQ(describe_toggle(effects[1]), "fp32 to fp16");
  EXPECT_NEAR(effects[1].ratios.typical, 4, 1e-9);
}

TEST(Scaling, IsWeakOrStrongAndStartsFromTheFewestRanks) {
  const Settings total = {{"global_batch", std::int64_t{800}}, {"batch_size", {}}};
  const std::vector<Result> results = {on_ranks(16, 1200), on_ranks(1, 100),
                                       on_ranks(2, 200, total), on_ranks(8, 400, total)};
  const Side side = side_of(results);
  const auto scaling = scaling_of(side);
  ASSERT_EQ(scaling.size(), 2U);
  EXPECT_FALSE(scaling[0].strong);
  EXPECT_DOUBLE_EQ(scaling[0].points.at(1).efficiency, 0.75);
  EXPECT_TRUE(scaling[1].strong);
  EXPECT_DOUBLE_EQ(scaling[1].points.at(1).efficiency, 0.5);
}

TEST(Scaling, ASharedGpuHasNoEfficiencyOrPrice) {
  std::vector<Result> results = {on_ranks(1, 1000), on_ranks(2, 100)};
  results[1].caveats = {"shared_gpu"};
  const Side side = side_of(results);
  EXPECT_TRUE(scaling_of(side).empty());
  EXPECT_NEAR(*cost_per_epoch(side.cases[0], 36), 12.81167, 1e-9);
  EXPECT_FALSE(cost_per_epoch(side.cases[1], 36));
}

TEST(GpuFigures, NeedTheExactModel) {
  EXPECT_EQ(peak_tflops("NVIDIA A40", "fp16"), 149.7);
  EXPECT_EQ(peak_tflops("NVIDIA A100-SXM4-40GB", "tf32"), 156);
  EXPECT_EQ(peak_tflops("NVIDIA A100 80GB PCIe", "bf16"), 312);
  EXPECT_EQ(peak_tflops("Tesla V100-SXM2-16GB", "fp16"), 125);
  EXPECT_EQ(peak_tflops("Tesla V100-PCIE-32GB", "fp16"), 112);
  EXPECT_EQ(peak_tflops("NVIDIA H100 80GB HBM3", "fp16"), 989);
  EXPECT_EQ(peak_tflops("NVIDIA H100 PCIe", "fp16"), 756);
  for (const char* name : {"NVIDIA RTX A400", "NVIDIA A400", "NVIDIA A40-24Q", "NVIDIA H100 NVL",
                           "NVIDIA H200 NVL", "Tesla V100S-PCIE-32GB",
                           "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA A40 + NVIDIA H200", ""}) {
    EXPECT_FALSE(peak_tflops(name, "fp16")) << name;
  }
  EXPECT_FALSE(peak_tflops("Tesla V100-SXM2-16GB", "bf16"));
  EXPECT_FALSE(peak_tflops("NVIDIA A40", "fp64"));
}

TEST(GpuFigures, APublishedRateNeedsALikeRun) {
  const auto published = [](const Settings& changes) {
    const std::vector<Result> results = {made_up("box", 100, changes)};
    const auto found = efficiency_of(side_of(results).cases[0]).published;
    return found ? Figure(found->rate.images_per_s) : std::nullopt;
  };
  EXPECT_EQ(published({}), 653);
  EXPECT_EQ(published({{"precision", "fp32"s}, {"world_size", std::int64_t{8}}}), 3086);
  EXPECT_FALSE(published({{"workload", "resnet18"s}}));
  EXPECT_FALSE(published({{"image_size", std::int64_t{176}}}));
  EXPECT_FALSE(published({{"precision", "bf16"s}}));
  EXPECT_FALSE(published({{"precision", "fp32_strict"s}}));
  EXPECT_FALSE(published({{"channels_last", true}}));
  EXPECT_FALSE(published({{"world_size", std::int64_t{4}}}));
  EXPECT_FALSE(published_rate("NVIDIA A100-SXM4-40GB", 1, "fp16", false));
}

TEST(Efficiency, EnergyNeedsEveryRank) {
  std::vector<Result> results = {on_ranks(2, 1000)};
  results[0].ranks[0].telemetry = Telemetry{.seconds = 10, .energy_j = 2000};
  EXPECT_FALSE(efficiency_of(side_of(results).cases[0]).samples_per_joule);
  results[0].ranks[1].telemetry = Telemetry{.seconds = 5, .energy_j = 1500};
  EXPECT_DOUBLE_EQ(*efficiency_of(side_of(results).cases[0]).samples_per_joule, 2);
}

}  // namespace
}  // namespace ddpbench
