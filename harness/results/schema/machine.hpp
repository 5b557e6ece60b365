#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

namespace ddpbench {

struct GpuInfo {
  std::string name;  ///< As the driver gives it: "NVIDIA H100 80GB HBM3".
  std::optional<std::string> pci_bus_id;
  std::optional<std::string> capability;  ///< "9.0"
  Figure memory_mib;
  Figure power_limit_w;
  Figure default_power_limit_w;
  Figure max_sm_clock_mhz;
  Figure max_memory_clock_mhz;
  std::optional<int> pcie_generation;  ///< When inspected; an idle link slows down by design.
  std::optional<int> pcie_width;
  std::optional<int> max_pcie_generation;
  std::optional<int> max_pcie_width;
  std::optional<int> nvlinks;  ///< Active links.
  /// Positions in the host's `gpus` whose memory this GPU can reach directly.
  std::optional<std::vector<int>> peer_access;
  std::optional<int> numa_node;
  std::optional<std::int64_t> uncorrected_ecc_errors;  ///< Since the driver was loaded.
  /// The positions of the GPUs that it reaches over NVLink, directly or through a switch.
  std::optional<std::vector<int>> nvlink_peers;
};

/// Where the data set lives.
struct StorageInfo {
  std::optional<std::string> file_system;
  std::optional<bool> rotational;
};

/// The CPUs that one rank may use.
struct RankCpus {
  int rank = 0;
  std::string affinity;  ///< "0-15,32-47"
  int affinity_cores = 0;
  Figure quota_cores;  ///< The cgroup's CPU quota.
  /// This rank's share: CPUs and quota are divided among the ranks that have them in common.
  double usable_cores = 0;
};

/// A GPU's row in the matrix of `nvidia-smi topo -m`.
struct TopologyRow {
  std::string device;  ///< "GPU0"
  /// The path to each other GPU and network card, by its name: NV4, PIX, PXB, PHB, NODE or SYS.
  std::map<std::string, std::string> links;
  std::optional<std::string> cpus;  ///< The nearest CPUs: "0-15,32-47".
};

struct HostInfo {
  std::string name;
  std::optional<std::string> os;
  std::optional<std::string> cpu_model;
  std::optional<int> cpu_cores;
  std::optional<int> cpu_threads;
  std::optional<int> numa_nodes;
  Figure ram_mib;
  Figure shm_free_mib;
  std::optional<std::string> driver;
  std::vector<GpuInfo> gpus;
  std::optional<StorageInfo> data_storage;
  std::map<std::string, std::string> nccl_settings;
  std::vector<RankCpus> ranks;
  std::vector<TopologyRow> topology;  ///< In the order of `gpus`; empty unless it was imported.
  std::optional<int> lost_gpus;  ///< The driver counts them, but cannot open them. Not in `gpus`.
};

struct Machine {
  std::vector<HostInfo> hosts;
};

/// Versions by lower-case name: ddpbench, libtorch, cuda, cudnn, nccl, mpi.
using Software = std::map<std::string, std::optional<std::string>>;

/// What `ddpbench machine --format json` prints: these fields of a result.
struct Inventory {
  Machine machine;
  Software software;
  std::vector<std::string> warnings;
};

struct Range {
  double mean = 0;
  double min = 0;
  double max = 0;
};

/// What one rank's GPU and process did during the measured steps.
struct Telemetry {
  int samples = 0;
  double seconds = 0;
  std::optional<Range> sm_clock_mhz;
  std::optional<Range> memory_clock_mhz;
  std::optional<Range> power_w;
  std::optional<Range> temperature_c;
  Figure energy_j;  ///< The GPU's alone, from its energy counter.
  /// Share of samples by reason, for those seen: power_cap, slowdown, thermal, power_brake.
  std::optional<std::map<std::string, double>> throttled;
  std::optional<int> pcie_generation;  ///< The highest seen under load.
  std::optional<int> pcie_width;
  Figure cpu_cores_used;  ///< The process's CPU time over wall time.
};

}  // namespace ddpbench
