// Readings of real GPUs go through NVML's interface, the inventory and the sampler into the
// findings.
//
// Each is a single reading, which the mock repeats for every sample. It holds only what its source
// shows; a mask of throttle reasons stands for the lines that nvidia-smi marked Active. The sources
// ran no ddpbench, so the steps around the readings are invented, except for the H100's.

#include <gmock/gmock.h>

#include "analysis/findings/findings.hpp"
#include "importers/stored/stored_results.hpp"
#include "machine/nvml.hpp"
#include "machine/telemetry.hpp"
#include "support/system.hpp"
#include "tests/tools/fake_nvml.hpp"
#include "tests/unit/analysis/runs.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;

// Two cards of one host, of which the first was at 100% utilisation and the second at 0%:
// github.com/rohitg00/ai-engineering-from-scratch at a06d7f0,
// manuals/sglang-101/capture/gpu/incidents/l4-thermal-throttle.txt
constexpr RecordedGpu kHotL4 = {.name = "L4",
                                .sm_clock_mhz = 360,
                                .max_sm_clock_mhz = 2040,
                                .power_mw = 58'360,
                                .power_limit_mw = 72'000,
                                .temperature_c = 87,
                                .throttle_reasons = 0x20};
constexpr RecordedGpu kPowerCappedL4 = {.name = "L4",
                                        .sm_clock_mhz = 2025,
                                        .max_sm_clock_mhz = 2040,
                                        .power_mw = 52'770,
                                        .power_limit_mw = 72'000,
                                        .temperature_c = 81,
                                        .throttle_reasons = 0x4};

// In a server that does not know the card:
// github.com/l4rz/reverse-engineering-dell-idrac-to-get-rid-of-gpu-throttling at 0abd466, README.md
constexpr RecordedGpu kBrakedV100 = {.name = "Tesla V100-SXM2-32GB",
                                     .sm_clock_mhz = 382,
                                     .memory_clock_mhz = 877,
                                     .throttle_reasons = 0x8 | 0x80};

// At 100% utilisation, with the reason "Unknown" active: github.com/fangq/mcx/issues/18
constexpr RecordedGpu kNarrowLink = {.throttle_reasons = std::uint64_t{1} << 63U,
                                     .pcie_generation = 2,
                                     .max_pcie_generation = 2,
                                     .pcie_width = 8,
                                     .max_pcie_width = 16};

// At rest, in performance state P8: github.com/mrirecon/bart/issues/323
constexpr RecordedGpu kRestingLink = {
    .pcie_generation = 1, .max_pcie_generation = 4, .pcie_width = 16, .max_pcie_width = 16};

/// Gives each rank the GPU and the telemetry that the program sees during its reading.
Result replayed(Result result, const std::vector<RecordedGpu>& readings) {
  result.machine.hosts.at(0).gpus.clear();
  for (RankResult& rank : result.ranks) {
    replay_on_fake_nvml(&readings.at(static_cast<std::size_t>(rank.rank)));
    const GpuInfo gpu = result.machine.hosts[0].gpus.emplace_back(Nvml().gpus().at(0));
    rank.gpu = gpu.name;
    TelemetrySampler sampler(gpu.pci_bus_id);
    // The first sample is whole once the second has begun.
    const int enough = fake_nvml_energy_reads() + 2;
    sampler.start();
    while (fake_nvml_energy_reads() < enough) sleep_ms(1);
    rank.telemetry = sampler.stop();
  }
  replay_on_fake_nvml(nullptr);
  return result;
}

TEST(RecordedTelemetry, HeatIsFoundOnItsRankAndThePowerCapBesideItIsNoFault) {
  Result run = healthy_run(2);
  delay(run, 0, Part::backward, 40);
  const auto findings = find_causes(replayed(run, {kHotL4, kPowerCappedL4}));
  ASSERT_EQ(named(findings), (Named{{"throttling", {0}}}));
  EXPECT_THAT(findings[0].evidence,
              HasSubstr("thermal in 100% of the samples. Its clock averaged 360 of 2040 MHz. It "
                        "reached 87 C."));
}

TEST(RecordedTelemetry, APowerBrakeIsFoundAndGetsNoCostWithoutAClockToCompare) {
  const auto findings = find_causes(replayed(healthy_run(1), {kBrakedV100}));
  ASSERT_EQ(named(findings), (Named{{"throttling", {0}}}));
  EXPECT_THAT(findings[0].evidence, HasSubstr("power_brake in 100%"));
  EXPECT_FALSE(findings[0].cost_ms);
}

TEST(RecordedTelemetry, ANarrowLinkUnderLoadIsFound) {
  const auto findings = find_causes(replayed(healthy_run(1), {kNarrowLink}));
  ASSERT_EQ(named(findings), (Named{{"compute", {0}}, {"link", {0}}}));
  EXPECT_THAT(findings[1].evidence, HasSubstr("Gen2 x8 at best, of Gen2 x16"));
}

TEST(RecordedTelemetry, ALowGenerationIsAFaultOnlyIfTheGpuIsBusy) {
  Result run = replayed(healthy_run(1), {kRestingLink});
  EXPECT_EQ(named(find_causes(run)), (Named{{"compute", {0}}, {"link", {0}}}));
  delay(run, 0, Part::data_wait, 900);
  EXPECT_EQ(named(find_causes(run)), (Named{{"loader", {0}}}));
}

TEST(RecordedTelemetry, AHealthyH100RaisesNoHardwareAlarm) {
  const Result run = read_results(DDPBENCH_SOURCE_DIR "/tests/formats/1/h100").results.at(0).result;
  // That result's inventory, and its telemetry at the highest power and temperature.
  constexpr RecordedGpu kH100 = {.name = "NVIDIA H100 80GB HBM3",
                                 .sm_clock_mhz = 1980,
                                 .max_sm_clock_mhz = 1980,
                                 .memory_clock_mhz = 2619,
                                 .power_mw = 468'087,
                                 .power_limit_mw = 700'000,
                                 .default_power_limit_mw = 700'000,
                                 .temperature_c = 51,
                                 .throttle_reasons = 0,
                                 .pcie_generation = 5,
                                 .max_pcie_generation = 5,
                                 .pcie_width = 16,
                                 .max_pcie_width = 16};
  const Named loader_alone = {{"loader", {0}}};
  EXPECT_EQ(named(find_causes(run)), loader_alone);
  EXPECT_EQ(named(find_causes(replayed(run, {kH100}))), loader_alone);
}

}  // namespace
}  // namespace ddpbench
