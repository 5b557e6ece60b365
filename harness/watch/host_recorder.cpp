#include "watch/host_recorder.hpp"

#include <chrono>
#include <condition_variable>
#include <fstream>
#include <mutex>

#include "importers/watched/host_files.hpp"
#include "machine/cpus.hpp"
#include "machine/inventory.hpp"
#include "results/io/json.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/system.hpp"
#include "watch/recorder_folder.hpp"

namespace ddpbench {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr double kShortestPeriodMs = 200;
/// The period grows with the job's age, so a week gives about 9,000 samples of each GPU.
constexpr double kPeriodShareOfAge = 0.001;

void sample_gpus(const std::filesystem::path& file, const HostInfo& host,
                 const std::stop_token& stop) {
  const Nvml nvml;
  std::vector<std::pair<std::string, Nvml::Device>> gpus;
  for (const GpuInfo& gpu : host.gpus) {
    const std::string bus_id = gpu.pci_bus_id.value_or("");
    if (const auto device = nvml.find(bus_id)) gpus.emplace_back(bus_id, *device);
  }
  if (gpus.empty()) return;
  std::ofstream out(file);
  std::mutex mutex;
  std::condition_variable_any never;
  for (const double began_ms = host_ms(); out && !stop.stop_requested();) {
    for (const auto& [bus_id, device] : gpus) {
      const Figure energy_j = nvml.energy_j(device);
      const Milliseconds now = std::chrono::system_clock::now().time_since_epoch();
      out << gpu_sample_line(bus_id, {now.count(), energy_j, nvml.read(device)}) << std::flush;
    }
    const Milliseconds period(
        std::max(kShortestPeriodMs, kPeriodShareOfAge * (host_ms() - began_ms)));
    std::unique_lock lock(mutex);
    never.wait_for(lock, stop, period, [] { return false; });
  }
}

}  // namespace

std::jthread record_host(const std::filesystem::path& folder) {
  if (!RecorderFolder(folder).claim_host()) return {};
  return std::jthread([folder](const std::stop_token& stop) {
    try {
      HostInfo host = inspect_host(std::nullopt);
      host.ranks = {inspect_cpus(0)};
      write_file_atomically(inventory_file(folder, host.name), to_json_text(host));
      sample_gpus(gpu_samples_file(folder, host.name), host, stop);
    } catch (const std::exception& error) {
      log::warn(std::string("this host's inventory is not recorded: ") + error.what());
    }
  });
}

}  // namespace ddpbench
