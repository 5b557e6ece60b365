#include "importers/watched/watched_hosts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "importers/watched/host_files.hpp"
#include "machine/cpus.hpp"
#include "machine/label.hpp"
#include "machine/warnings.hpp"
#include "results/io/stored_file.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// The recorded inventory lists one rank: the process that took it, which knows the CPU quota.
HostInfo describe_host(const fs::path& folder, const std::string& name,
                       const std::vector<RankFacts>& ranks) {
  const fs::path file = inventory_file(folder, name);
  HostInfo host = fs::exists(file) ? read_stored<HostInfo>(file) : HostInfo{.name = name};
  const Figure quota = host.ranks.empty() ? std::nullopt : host.ranks.front().quota_cores;
  host.ranks.clear();
  for (const RankFacts& rank : ranks) {
    if (rank.host != name) continue;
    host.nccl_settings = rank.nccl_settings;
    host.ranks.push_back({.rank = rank.rank,
                          .affinity = to_cpu_list({rank.cpus.begin(), rank.cpus.end()}),
                          .affinity_cores = static_cast<int>(rank.cpus.size()),
                          .quota_cores = quota});
  }
  share_cpus(host.ranks);
  return host;
}

bool share_a_gpu(const std::vector<RankFacts>& ranks) {
  std::set<std::pair<std::string, std::string>> used;
  return std::ranges::any_of(ranks, [&](const RankFacts& rank) {
    return rank.pci_bus_id && !used.emplace(rank.host, *rank.pci_bus_id).second;
  });
}

/// Nothing if a rank could not tell which GPU it has. Then every GPU is judged.
std::optional<GpusInUse> gpus_in_use(const std::vector<RankFacts>& ranks) {
  GpusInUse in_use;
  for (const RankFacts& rank : ranks) {
    if (rank.pci_bus_id) {
      in_use.emplace(rank.host, *rank.pci_bus_id);
    } else if (rank.gpu) {
      return std::nullopt;
    }
  }
  return in_use;
}

std::string launcher_of(const std::vector<std::string>& command) {
  const std::string program = command.empty() ? "" : fs::path(command[0]).filename().string();
  if (program == "mpiexec") return "mpirun";
  return program == "mpirun" || program == "srun" || program == "torchrun" ? program : "alone";
}

}  // namespace

void describe_watched_hosts(Result& result, const fs::path& folder,
                            const std::vector<RankFacts>& ranks) {
  result.ranks.clear();
  result.machine.hosts.clear();
  std::set<std::string> known;
  std::vector<RankDevice> devices;
  for (const RankFacts& rank : ranks) {
    devices.push_back({rank.host, rank.pci_bus_id.value_or(rank.device), rank.gpu.value_or("")});
    result.ranks.push_back({.rank = rank.rank,
                            .host = rank.host,
                            .device = rank.device,
                            .gpu = rank.gpu,
                            .peak_allocated_mib = rank.peak_allocated_mib,
                            .peak_reserved_mib = rank.peak_reserved_mib,
                            .peak_host_mib = rank.peak_host_mib});
    if (!known.insert(rank.host).second) continue;
    const HostInfo& host =
        result.machine.hosts.emplace_back(describe_host(folder, rank.host, ranks));
    if (const auto warning = binding_warning(host, launcher_of(result.watched->command))) {
      result.warnings.push_back(*warning);
      add_caveat(result, "cpu_binding");
    }
  }
  for (std::string& warning : machine_warnings(result.machine, gpus_in_use(ranks))) {
    result.warnings.push_back(std::move(warning));
  }
  result.software.insert(ranks.front().software.begin(), ranks.front().software.end());
  if (result.label.empty()) result.label = label_for(devices);
  if (!ranks.front().gpu) add_caveat(result, "cpu");
  if (share_a_gpu(ranks)) add_caveat(result, "shared_gpu");
}

}  // namespace ddpbench
