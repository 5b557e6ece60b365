#include "machine/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "machine/gpu_topology.hpp"
#include "machine/topology.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Warning = std::optional<std::string>;
/// Positions in a host's `gpus`.
using UsedGpus = std::set<int>;

/// A rank with this many CPUs is not called starved; the ledger tells whether they are enough.
constexpr double kEnoughCpus = 8;
constexpr double kSmallShmMib = 512;

std::string count_of_cpus(double count) {
  return fmt::format("{:.4g} CPU{}", count, count == 1 ? "" : "s");
}

const RankCpus& poorest_rank(const HostInfo& host) {
  return *std::ranges::min_element(host.ranks, {}, &RankCpus::usable_cores);
}

std::string_view binding_remedy(std::string_view launcher) {
  if (launcher == kOwnBinding) {
    return "bind_cores shares the cores among all launched ranks, also those that a case leaves "
           "idle: pass --no-bind-cores, or launch fewer ranks.";
  }
  if (launcher == "mpirun") {
    return "Open MPI binds ranks unless told otherwise: pass --bind-to none to mpirun, or use "
           "launch/mpirun.sh.";
  }
  if (launcher == "srun") {
    return "Slurm gives each task one CPU unless told otherwise: pass --cpus-per-task to srun "
           "itself.";
  }
  return "The binding was inherited: start without taskset or numactl, and unset OMP_PROC_BIND and "
         "GOMP_CPU_AFFINITY.";
}

/// If a rank's GPU is not in the inventory, any of those there may be it, so all count as used.
UsedGpus used_gpus(const HostInfo& host, const std::optional<GpusInUse>& in_use) {
  UsedGpus all;
  for (int index = 0; index < std::ssize(host.gpus); ++index) all.insert(index);
  if (!in_use) return all;
  UsedGpus used;
  for (const GpusInUse::value_type& gpu : *in_use) {
    if (gpu.first != host.name || gpu.second.empty()) continue;
    const auto found = std::ranges::find_if(all, [&](int index) {
      return lower(host.gpus[index].pci_bus_id.value_or("")) == lower(gpu.second);
    });
    if (found == all.end()) return all;
    used.insert(*found);
  }
  return used;
}

/// "GPU 1 (what), GPU 3 (what)" for the used GPUs of which `fault` has something to say.
template <class Fault>
Warning faulty_gpus(const HostInfo& host, const UsedGpus& used, Fault fault) {
  std::vector<std::string> found;
  for (const int index : used) {
    if (const Warning what = fault(host.gpus[index])) {
      found.push_back(fmt::format("GPU {} ({})", index, *what));
    }
  }
  if (found.empty()) return std::nullopt;
  return join(found, ", ");
}

/// The highest value of a field among the host's GPUs of the same model.
int best_of_model(const HostInfo& host, const GpuInfo& gpu, std::optional<int> GpuInfo::*field) {
  int best = 0;
  for (const GpuInfo& other : host.gpus) {
    if (other.name == gpu.name) best = std::max(best, (other.*field).value_or(0));
  }
  return best;
}

Warning lost_gpus(const HostInfo& host, const UsedGpus& /*used*/) {
  const int lost = host.lost_gpus.value_or(0);
  if (lost == 0) return std::nullopt;
  return fmt::format(
      "The driver cannot open {} of this host's GPUs, so only {} can be used. Check nvidia-smi, "
      "and look for Xid errors in dmesg.",
      lost, host.gpus.size());
}

Warning low_power_limit(const HostInfo& host, const UsedGpus& used) {
  const auto gpus = faulty_gpus(host, used, [](const GpuInfo& gpu) -> Warning {
    if (!gpu.power_limit_w || !gpu.default_power_limit_w) return std::nullopt;
    if (*gpu.power_limit_w >= 0.99 * *gpu.default_power_limit_w) return std::nullopt;
    return fmt::format("{:.0f} of {:.0f} W", *gpu.power_limit_w, *gpu.default_power_limit_w);
  });
  if (!gpus) return std::nullopt;
  return fmt::format(
      "Clocks may drop under load, because the power limit is below the default on {}. If that is "
      "not intended, raise it with nvidia-smi --power-limit.",
      *gpus);
}

// The generation is not judged here, because an idle link lowers it by design.
Warning narrow_pcie(const HostInfo& host, const UsedGpus& used) {
  const auto gpus = faulty_gpus(host, used, [&](const GpuInfo& gpu) -> Warning {
    const int widest = best_of_model(host, gpu, &GpuInfo::max_pcie_width);
    if (!gpu.pcie_width || *gpu.pcie_width >= widest) return std::nullopt;
    return fmt::format("x{} of x{}", *gpu.pcie_width, widest);
  });
  if (!gpus) return std::nullopt;
  return fmt::format(
      "Copies are slower than they could be, because the PCIe link is narrow on {}. If it stays so "
      "under load, check the slot, the riser and the firmware's lane settings.",
      *gpus);
}

Warning missing_nvlinks(const HostInfo& host, const UsedGpus& used) {
  if (used.size() < 2) return std::nullopt;
  const auto gpus = faulty_gpus(host, used, [&](const GpuInfo& gpu) -> Warning {
    const int most = best_of_model(host, gpu, &GpuInfo::nvlinks);
    if (!gpu.nvlinks || *gpu.nvlinks >= most) return std::nullopt;
    return fmt::format("{} of {}", *gpu.nvlinks, most);
  });
  if (!gpus) return std::nullopt;
  return fmt::format(
      "All-reduce runs at the pace of the slowest link, and fewer NVLinks are active on {} than on "
      "the other GPUs. Check nvidia-smi nvlink --status and the bridges.",
      *gpus);
}

Warning no_peer_access(const HostInfo& host, const UsedGpus& used) {
  if (used.size() < 2) return std::nullopt;
  const auto gpus = faulty_gpus(host, used, [&](const GpuInfo& gpu) -> Warning {
    const auto is_used = [&](int peer) { return used.contains(peer); };
    if (!gpu.peer_access || std::ranges::any_of(*gpu.peer_access, is_used)) return std::nullopt;
    return gpu.pci_bus_id.value_or(gpu.name);
  });
  if (!gpus) return std::nullopt;
  return fmt::format(
      "All-reduce goes through host memory, because no other GPU in use can be reached directly "
      "from {}. "
      "Check nvidia-smi topo -p2p r, the IOMMU and PCIe ACS; GeForce cards may lack peer access.",
      *gpus);
}

Warning small_shm(const HostInfo& host, const UsedGpus& used) {
  if (used.size() < 2 || !host.shm_free_mib || *host.shm_free_mib >= kSmallShmMib) {
    return std::nullopt;
  }
  return fmt::format(
      "NCCL may fail to start, because /dev/shm has only {:.0f} MiB free. In Docker, pass "
      "--shm-size=1g or --ipc=host.",
      *host.shm_free_mib);
}

Warning rotating_disk(const HostInfo& host, const UsedGpus& /*used*/) {
  if (!host.data_storage || !host.data_storage->rotational.value_or(false)) return std::nullopt;
  return "The loader may wait for reads however many workers it has, because the data is on a "
         "rotating disk. Move it to an SSD, unless it fits in the page cache.";
}

Warning tight_quota(const HostInfo& host, const UsedGpus& used) {
  if (used.empty() || host.ranks.empty()) return std::nullopt;
  const RankCpus& rank = poorest_rank(host);
  if (!rank.quota_cores || rank.usable_cores >= kEnoughCpus) return std::nullopt;
  CpuSet visible;
  for (const RankCpus& other : host.ranks) visible.merge(parse_cpu_list(other.affinity));
  if (*rank.quota_cores >= static_cast<double>(visible.size())) return std::nullopt;
  return fmt::format(
      "The loader may be paused in bursts, because a cgroup quota allows only {:.4g} of the {} "
      "visible CPUs, which leaves {:.4g} for rank {}. Raise the container's CPU limit (--cpus in "
      "Docker).",
      *rank.quota_cores, visible.size(), rank.usable_cores, rank.rank);
}

struct CostlySetting {
  const char* name;
  std::array<std::string_view, 2> values;
  const char* effect;
};

constexpr std::array<CostlySetting, 5> kCostlySettings = {{
    {"NCCL_P2P_DISABLE", {"1", "1"}, "forbids direct transfers between GPUs"},
    {"NCCL_P2P_LEVEL", {"loc", "0"}, "forbids direct transfers between GPUs"},
    {"NCCL_SHM_DISABLE", {"1", "1"}, "sends GPUs without peer access through the network stack"},
    {"NCCL_DEBUG", {"trace", "trace"}, "logs every call"},
    {"TORCH_NCCL_BLOCKING_WAIT", {"1", "true"}, "makes the host wait for every collective"},
}};

Warning costly_nccl_settings(const HostInfo& host, const UsedGpus& used) {
  if (used.size() < 2) return std::nullopt;
  std::vector<std::string> found;
  for (const auto& [name, values, effect] : kCostlySettings) {
    const auto setting = host.nccl_settings.find(name);
    if (setting != host.nccl_settings.end() &&
        std::ranges::find(values, lower(setting->second)) != values.end()) {
      found.push_back(fmt::format("{}={} {}", name, setting->second, effect));
    }
  }
  if (found.empty()) return std::nullopt;
  return fmt::format(
      "Collectives may be slower than the links allow, because {}. Unset what is not needed to "
      "work "
      "around a fault.",
      join(found, " and "));
}

Warning unlike_gpus(const Machine& machine, const std::optional<GpusInUse>& in_use) {
  std::set<std::string> models;
  for (const HostInfo& host : machine.hosts) {
    for (const int index : used_gpus(host, in_use)) models.insert(host.gpus[index].name);
  }
  if (models.size() < 2) return std::nullopt;
  return fmt::format(
      "Every step waits for the slowest GPU in use, and the GPUs differ: {}. Select one model with "
      "CUDA_VISIBLE_DEVICES.",
      join({models.begin(), models.end()}, ", "));
}

}  // namespace

Warning binding_warning(const HostInfo& host, std::string_view launcher) {
  if (host.ranks.empty() || !host.cpu_threads) return std::nullopt;
  const RankCpus& rank = poorest_rank(host);
  const double threads = *host.cpu_threads;
  const double available = std::min(threads, rank.quota_cores.value_or(threads));
  double idle = available;
  for (const RankCpus& other : host.ranks) idle -= other.usable_cores;
  const double fair_share = available / static_cast<double>(host.ranks.size());
  const bool starved =
      idle >= 1 && rank.usable_cores < kEnoughCpus && 2 * rank.usable_cores <= fair_share;
  // Slurm's cgroup hides the cores that the job did not ask for.
  const bool asked_for_one_core =
      launcher == "srun" && !host.gpus.empty() &&
      rank.usable_cores <= threads / host.cpu_cores.value_or(*host.cpu_threads);
  if (!starved && !asked_for_one_core) return std::nullopt;
  return fmt::format(
      "The loader may starve: rank {} on {} has {} (bound to {}){}. {}", rank.rank, host.name,
      count_of_cpus(rank.usable_cores), rank.affinity,
      starved ? fmt::format(", while no rank uses {:.4g} of the {:.4g} available", idle, available)
              : "",
      binding_remedy(launcher));
}

std::vector<std::string> machine_warnings(const Machine& machine,
                                          const std::optional<GpusInUse>& in_use) {
  std::vector<std::string> warnings;
  if (const Warning warning = unlike_gpus(machine, in_use)) warnings.push_back(*warning);
  for (const HostInfo& host : machine.hosts) {
    const std::string where = machine.hosts.size() > 1 ? host.name + ": " : "";
    const UsedGpus used = used_gpus(host, in_use);
    for (const auto check :
         {lost_gpus, small_shm, no_peer_access, costly_nccl_settings, missing_nvlinks, narrow_pcie,
          low_power_limit, tight_quota, rotating_disk}) {
      if (const Warning warning = check(host, used)) warnings.push_back(where + *warning);
    }
    for (const std::string& warning : topology_warnings(host)) warnings.push_back(where + warning);
  }
  return warnings;
}

}  // namespace ddpbench
