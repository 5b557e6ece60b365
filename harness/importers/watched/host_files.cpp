#include "importers/watched/host_files.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "importers/watched/watch_folder.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

void visit_sample(auto& sample, const auto& visit) {
  visit("energy_j", sample.energy_j);
  visit("sm_clock_mhz", sample.reading.sm_clock_mhz);
  visit("memory_clock_mhz", sample.reading.memory_clock_mhz);
  visit("power_w", sample.reading.power_w);
  visit("temperature_c", sample.reading.temperature_c);
  visit("throttle_reasons", sample.reading.throttle_reasons);
  visit("pcie_generation", sample.reading.pcie_generation);
  visit("pcie_width", sample.reading.pcie_width);
}

/// Samples grow sparser as a job goes on. Spacing them all alike keeps the means fair.
std::vector<GpuSample> evenly_spaced(const std::vector<GpuSample>& samples) {
  if (samples.size() < 2) return samples;
  const double spacing_ms = samples.back().host_ms - samples[samples.size() - 2].host_ms;
  std::vector<GpuSample> kept;
  for (const GpuSample& sample : samples) {
    if (kept.empty() || sample.host_ms - kept.back().host_ms > 0.6 * spacing_ms) {
      kept.push_back(sample);
    }
  }
  return kept;
}

}  // namespace

fs::path inventory_file(const fs::path& folder, std::string_view host) {
  return folder / kHostsFolder / fmt::format("{}.json", host);
}

fs::path gpu_samples_file(const fs::path& folder, std::string_view host) {
  return folder / kHostsFolder / fmt::format("{}.gpus.jsonl", host);
}

std::string gpu_sample_line(const std::string& pci_bus_id, const GpuSample& sample) {
  nlohmann::json line = {{"gpu", lower(pci_bus_id)}, {"at_ms", sample.host_ms}};
  visit_sample(sample, [&](const char* key, const auto& value) {
    if (value) line[key] = *value;
  });
  return line.dump() + "\n";
}

std::optional<Telemetry> read_telemetry(const fs::path& samples_file, const std::string& pci_bus_id,
                                        double from_s, double to_s) {
  std::vector<GpuSample> samples;
  std::ifstream file(samples_file);
  for (std::string text; std::getline(file, text);) {
    // The last line may be cut, and a lost sample does no harm.
    const auto line = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.is_object() || line.value("gpu", nlohmann::json()) != lower(pci_bus_id)) continue;
    const auto read = [&]<class Number>(const char* key, std::optional<Number>& value) {
      if (line.contains(key) && line[key].is_number()) value = line[key].template get<Number>();
    };
    Figure at_ms;
    read("at_ms", at_ms);
    if (at_ms < 1000 * from_s || at_ms > 1000 * to_s) continue;
    visit_sample(samples.emplace_back(GpuSample{.host_ms = *at_ms}), read);
  }
  if (samples.empty()) return std::nullopt;
  return summarize_samples(evenly_spaced(samples), to_s - from_s);
}

}  // namespace ddpbench
