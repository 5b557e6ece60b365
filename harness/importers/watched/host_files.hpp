#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "machine/gpu_samples.hpp"
#include "results/schema/machine.hpp"

// What is recorded on each host of a watched job: its inventory, and samples of its GPUs.
namespace ddpbench {

std::filesystem::path inventory_file(const std::filesystem::path& folder, std::string_view host);
std::filesystem::path gpu_samples_file(const std::filesystem::path& folder, std::string_view host);

/// A line of the samples file, with its line end. The sample's `host_ms` is Unix time.
std::string gpu_sample_line(const std::string& pci_bus_id, const GpuSample& sample);

/// One GPU's telemetry between two Unix times; null where nothing was sampled.
std::optional<Telemetry> read_telemetry(const std::filesystem::path& samples_file,
                                        const std::string& pci_bus_id, double from_s, double to_s);

}  // namespace ddpbench
