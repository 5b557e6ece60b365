#include "machine/gpu_samples.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace ddpbench {
namespace {

/// The counter moves in steps of up to 100 ms, which is 5% of this.
constexpr double kShortestEnergySpanS = 2;
/// The share of the window that the counter's readings must span.
constexpr double kLeastEnergyCover = 0.8;

/// NVML's other reasons, such as an idle GPU or clocks set by the user, are no fault.
constexpr std::array<std::pair<const char*, std::uint64_t>, 4> kThrottleReasons = {
    {{"power_cap", nvml::kPowerCap},
     {"slowdown", nvml::kHardwareSlowdown},
     {"thermal", nvml::kSoftwareThermal | nvml::kHardwareThermal},
     {"power_brake", nvml::kPowerBrake}}};

std::optional<Range> range_of(const std::vector<GpuSample>& samples, Figure GpuReading::*field) {
  std::vector<double> values;
  for (const GpuSample& sample : samples) {
    if (const Figure& value = sample.reading.*field) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  double sum = 0;
  for (const double value : values) sum += value;
  const auto [min, max] = std::ranges::minmax(values);
  return Range{.mean = sum / static_cast<double>(values.size()), .min = min, .max = max};
}

std::optional<std::map<std::string, double>> throttled(const std::vector<GpuSample>& samples) {
  std::map<std::string, double> shares;
  int answers = 0;
  for (const GpuSample& sample : samples) {
    if (!sample.reading.throttle_reasons) continue;
    ++answers;
    for (const auto& [name, mask] : kThrottleReasons) {
      if ((*sample.reading.throttle_reasons & mask) != 0) ++shares[name];
    }
  }
  if (answers == 0) return std::nullopt;
  for (auto& [name, share] : shares) share /= answers;
  return shares;
}

Figure energy_over(const std::vector<GpuSample>& samples, double seconds) {
  const auto has_energy = [](const GpuSample& sample) { return sample.energy_j.has_value(); };
  const auto first = std::find_if(samples.begin(), samples.end(), has_energy);
  const auto last = std::find_if(samples.rbegin(), samples.rend(), has_energy);
  if (first == samples.end()) return std::nullopt;
  const double span_s = (last->host_ms - first->host_ms) / 1000;
  const double joules = last->energy_j.value_or(0) - first->energy_j.value_or(0);
  if (span_s < kShortestEnergySpanS || span_s < kLeastEnergyCover * seconds || joules <= 0) {
    return std::nullopt;
  }
  return joules * seconds / span_s;
}

}  // namespace

Telemetry summarize_samples(const std::vector<GpuSample>& samples, double seconds) {
  Telemetry telemetry{.samples = static_cast<int>(samples.size()),
                      .seconds = seconds,
                      .sm_clock_mhz = range_of(samples, &GpuReading::sm_clock_mhz),
                      .memory_clock_mhz = range_of(samples, &GpuReading::memory_clock_mhz),
                      .power_w = range_of(samples, &GpuReading::power_w),
                      .temperature_c = range_of(samples, &GpuReading::temperature_c),
                      .energy_j = energy_over(samples, seconds),
                      .throttled = throttled(samples)};
  for (const GpuSample& sample : samples) {
    telemetry.pcie_generation = std::max(telemetry.pcie_generation, sample.reading.pcie_generation);
    telemetry.pcie_width = std::max(telemetry.pcie_width, sample.reading.pcie_width);
  }
  return telemetry;
}

}  // namespace ddpbench
