#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "machine/topology.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

/// What Linux tells through /proc, /sys and /etc. A file that is missing gives an empty answer.
class SystemFiles {
 public:
  explicit SystemFiles(std::filesystem::path root = "/") : root_(std::move(root)) {}

  std::optional<std::string> os() const;
  Figure ram_mib() const;
  Figure shm_free_mib() const;
  Figure peak_resident_mib() const;

  /// The tightest CPU quota of this process's cgroup (v1 or v2) and of those above it.
  Figure cpu_quota_cores() const;
  /// What the page cache can use: MemAvailable, or the tightest cgroup limit if that is less.
  Figure available_memory_mib() const;
  StorageInfo storage_of(const std::filesystem::path& folder) const;

  std::optional<int> numa_node_of(std::string_view pci_bus_id) const;
  CpuSet cpus_near(std::string_view pci_bus_id) const;

 private:
  struct Mount {
    std::string device_number;    ///< "8:1"
    std::filesystem::path shows;  ///< The folder of the file system that appears at `point`.
    std::filesystem::path point;
    std::string type;
    std::string source;
    std::string options;
  };

  std::filesystem::path at(const std::filesystem::path& path) const;
  std::string pci_attribute(std::string_view pci_bus_id, const char* name) const;
  std::vector<Mount> mounts() const;
  /// The folders of this process's cgroup and of those above it, in v1 and v2.
  std::vector<std::filesystem::path> cgroup_folders(std::string_view controller) const;

  std::filesystem::path root_;
};

}  // namespace ddpbench
