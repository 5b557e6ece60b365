#include "machine/telemetry.hpp"

#include <gtest/gtest.h>

#include <ctime>

#include "machine/gpu_samples.hpp"
#include "support/files.hpp"
#include "support/system.hpp"
#include "tests/tools/fake_nvml.hpp"

namespace ddpbench {
namespace {

constexpr const char* kThrottledGpu = "0000:DB:00.0";

/// Samples 200 ms apart of a GPU that draws 300 W.
std::vector<GpuSample> steady(int count) {
  std::vector<GpuSample> samples(count);
  for (int i = 0; i < count; ++i) samples[i] = {.host_ms = 200.0 * i, .energy_j = 9000 + 60.0 * i};
  return samples;
}

void wait_for_energy_reads(int total) {
  while (fake_nvml_energy_reads() < total) sleep_ms(1);
}

TEST(GpuSamples, EnergyCoversTheWholeWindow) {
  EXPECT_NEAR(summarize_samples(steady(51), 10.1).energy_j.value_or(0), 3030, 1e-6);
}

TEST(GpuSamples, EnergyIsNullWhenItCannotBeTrusted) {
  EXPECT_FALSE(summarize_samples({}, 10).energy_j);
  EXPECT_FALSE(summarize_samples(steady(6), 1.1).energy_j) << "too short";
  EXPECT_FALSE(summarize_samples(steady(16), 10).energy_j) << "most of the window unseen";
  auto samples = steady(51);
  samples.back().energy_j = 5;
  EXPECT_FALSE(summarize_samples(samples, 10).energy_j) << "the counter was reset";
}

TEST(GpuSamples, FiguresComeFromTheSamplesThatHaveThem) {
  auto samples = steady(5);
  samples[0].reading = {.sm_clock_mhz = 1400, .throttle_reasons = 0x1 | 0x2, .pcie_generation = 1};
  samples[1].reading = {.sm_clock_mhz = 1000, .throttle_reasons = 0x4 | 0x20, .pcie_generation = 4};
  samples[2].reading = {.sm_clock_mhz = 900, .throttle_reasons = 0x8 | 0x20 | 0x40};
  samples[3].reading = {.throttle_reasons = 0x80};
  const Telemetry telemetry = summarize_samples(samples, 1);
  ASSERT_TRUE(telemetry.sm_clock_mhz);
  EXPECT_EQ(telemetry.sm_clock_mhz->mean, 1100);
  EXPECT_EQ(telemetry.sm_clock_mhz->min, 900);
  EXPECT_EQ(telemetry.sm_clock_mhz->max, 1400);
  EXPECT_EQ(telemetry.throttled,
            (std::map<std::string, double>{
                {"power_cap", 0.25}, {"slowdown", 0.25}, {"thermal", 0.5}, {"power_brake", 0.25}}));
  EXPECT_EQ(telemetry.pcie_generation, 4);
  EXPECT_FALSE(telemetry.power_w || telemetry.pcie_width);
}

TEST(Nvml, GivesEnergyInJoules) {
  const Nvml nvml;
  EXPECT_EQ(nvml.energy_j(nvml.find(kThrottledGpu).value()), 5'000'000.5);
}

TEST(TelemetrySampler, SamplesTheGpuWithTheGivenBusIdInEachWindow) {
  TelemetrySampler sampler(kThrottledGpu);
  for (int window = 0; window < 2; ++window) {
    const int reads = fake_nvml_energy_reads();
    sampler.start();
    wait_for_energy_reads(reads + 2);
    const Telemetry telemetry = sampler.stop();
    ASSERT_GE(telemetry.samples, 1);
    EXPECT_LE(telemetry.samples, fake_nvml_energy_reads() - reads);
    EXPECT_EQ(telemetry.sm_clock_mhz.value().mean, 1380);
    EXPECT_EQ(telemetry.memory_clock_mhz.value().mean, 1200);
    EXPECT_EQ(telemetry.power_w.value().mean, 249.5);
    EXPECT_EQ(telemetry.temperature_c.value().max, 71);
    EXPECT_EQ(telemetry.throttled, (std::map<std::string, double>{{"power_cap", 1}}));
    EXPECT_EQ(telemetry.pcie_width, 8);
  }
}

TEST(TelemetrySampler, StartAndStopReturnWhileNvmlIsStuck) {
  TelemetrySampler sampler(kThrottledGpu);
  const int reads = fake_nvml_energy_reads();
  set_fake_nvml(FakeNvml::stuck);
  sampler.start();
  wait_for_energy_reads(reads + 1);
  EXPECT_EQ(sampler.stop().samples, 0);
  sampler.start();
  set_fake_nvml(FakeNvml::working);
}

TEST(TelemetrySampler, MeasuresOnlyTheProcessWithoutAKnownGpu) {
  for (const auto& gpu : {std::optional<std::string>(), std::optional<std::string>("0:FF:0.0")}) {
    TelemetrySampler sampler(gpu);
    sampler.start();
    const std::clock_t begun = std::clock();
    while (std::clock() - begun < CLOCKS_PER_SEC / 10) {
    }
    sleep_ms(100);
    const Telemetry telemetry = sampler.stop();
    EXPECT_NEAR(telemetry.cpu_cores_used.value_or(0) * telemetry.seconds, 0.1, 0.05);
    EXPECT_GE(telemetry.seconds, 0.19);
    EXPECT_EQ(telemetry.samples, 0);
    EXPECT_FALSE(telemetry.power_w || telemetry.energy_j || telemetry.throttled);
  }
}

TEST(PeakHostMemory, RemembersMemoryThatWasFreed) {
  const double before = peak_host_mib();
  EXPECT_EQ(std::string(128 * kMiB, 'x').find('y'), std::string::npos);
  EXPECT_NEAR(peak_host_mib() - before, 128, 32);
}

}  // namespace
}  // namespace ddpbench
