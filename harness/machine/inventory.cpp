#include "machine/inventory.hpp"

#include <unistd.h>

#include <string_view>

#include "machine/nvml.hpp"
#include "machine/system_files.hpp"
#include "machine/topology.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

std::map<std::string, std::string> nccl_settings() {
  std::map<std::string, std::string> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    if (text.starts_with("NCCL_") || text.starts_with("TORCH_NCCL_")) {
      settings.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return settings;
}

void add_processors(HostInfo& host) {
  const Topology topology;
  const auto cores = topology.cores();
  int threads = 0;
  for (const CpuSet& core : cores) threads += static_cast<int>(core.size());
  host.cpu_model = topology.cpu_model();
  host.cpu_cores = static_cast<int>(cores.size());
  host.cpu_threads = threads;
  host.numa_nodes = topology.numa_nodes();
}

}  // namespace

HostInfo inspect_host(const std::optional<std::filesystem::path>& data_folder) {
  return inspect_host(data_folder, SystemFiles(), Nvml());
}

HostInfo inspect_host(const std::optional<std::filesystem::path>& data_folder,
                      const SystemFiles& files, const Nvml& nvml) {
  HostInfo host;
  host.name = host_name();
  host.os = files.os();
  add_processors(host);
  host.ram_mib = files.ram_mib();
  host.shm_free_mib = files.shm_free_mib();
  host.driver = nvml.driver();
  host.gpus = nvml.gpus();
  host.lost_gpus = nvml.lost_gpus();
  for (GpuInfo& gpu : host.gpus) gpu.numa_node = files.numa_node_of(gpu.pci_bus_id.value_or(""));
  if (data_folder) host.data_storage = files.storage_of(*data_folder);
  host.nccl_settings = nccl_settings();
  return host;
}

}  // namespace ddpbench
