#include "analysis/compare/hardware_rates.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/findings/run_facts.hpp"
#include "ledger/statistics.hpp"
#include "machine/gpu_figures.hpp"
#include "results/schema/caveats.hpp"
#include "results/schema/rates.hpp"

namespace ddpbench {
namespace {

/// One direction of the link, after its line code.
Figure pcie_gb_per_s(const GpuInfo& gpu) {
  if (gpu.max_pcie_generation < 3 || !gpu.max_pcie_width) return std::nullopt;
  return 0.985 * std::pow(2, gpu.max_pcie_generation.value_or(3) - 3) * *gpu.max_pcie_width;
}

/// The median of the sorted values, without one that equals `own`.
Figure median_of_others(std::vector<double> sorted, double own) {
  sorted.erase(std::ranges::lower_bound(sorted, own));
  return sorted.empty() ? std::nullopt : Figure(percentile(sorted, 0.5));
}

}  // namespace

bool HardwareRate::far_below_nominal() const {
  // No GPU reaches its datasheet: under a matrix product, the power limit lowers its clock.
  double least = precision.ends_with("16") ? 0.55 : 0.45;
  if (kind == RateKind::memory) least = 0.72;
  if (kind == RateKind::copy) least = 0.5;
  return nominal && value < least * *nominal;
}

bool HardwareRate::far_below_peers() const {
  // A GPU on another NUMA node than its rank copies more slowly by design.
  return peers && value < (kind == RateKind::copy ? 0.7 : 0.9) * *peers;
}

std::vector<HardwareRate> hardware_rates(const Result& result) {
  std::vector<HardwareRate> rates;
  if (!result.rates) return rates;
  std::map<std::tuple<RateKind, std::string, std::string>, std::vector<std::size_t>> alike;
  for (const DeviceRates& device : result.rates->devices) {
    const auto rank = std::ranges::find(result.ranks, device.rank, &RankResult::rank);
    if (rank == result.ranks.end()) continue;
    const GpuInfo gpu = model_of(result, *rank);
    const bool judged = rank->gpu && !has_caveat(result, "shared_gpu");
    const auto add = [&](RateKind kind, const Figure& value, const Figure& nominal,
                         const std::string& precision = "") {
      if (value.value_or(0) <= 0) return;
      if (judged && kind != RateKind::launch)
        alike[{kind, precision, gpu.name}].push_back(rates.size());
      rates.push_back({kind, precision, device.rank, rank->host, value.value_or(0),
                       judged ? nominal : std::nullopt});
    };
    for (const auto& [precision, tflops] : device.matrix_tflops)
      add(RateKind::matrix, tflops, peak_tflops(gpu.name, precision), precision);
    add(RateKind::memory, device.memory_gb_per_s, peak_memory_gb_per_s(gpu.name));
    add(RateKind::launch, device.launch_us, std::nullopt);
    add(RateKind::copy, device.copy_gb_per_s, pcie_gb_per_s(gpu));
  }
  for (const auto& entry : alike) {
    std::vector<double> values;
    for (const std::size_t i : entry.second) values.push_back(rates[i].value);
    std::ranges::sort(values);
    for (const std::size_t i : entry.second)
      rates[i].peers = median_of_others(values, rates[i].value);
  }
  for (const HostRates& host : result.rates->hosts) {
    for (const auto& [kind, value] : {std::pair{RateKind::decode, host.decode_images_per_s},
                                      {RateKind::allreduce, host.allreduce_bus_gb_per_s}}) {
      if (value > 0) rates.push_back({.kind = kind, .host = host.host, .value = value.value_or(0)});
    }
  }
  return rates;
}

std::optional<HardwareRate> slowest_rate(const std::vector<HardwareRate>& rates, RateKind kind,
                                         const std::string& precision) {
  std::optional<HardwareRate> slowest;
  for (const HardwareRate& rate : rates) {
    if (rate.kind != kind || rate.precision != precision) continue;
    // A latency is a time, so more is slower.
    if (!slowest || (rate.value < slowest->value) != (kind == RateKind::launch)) slowest = rate;
  }
  return slowest;
}

}  // namespace ddpbench
