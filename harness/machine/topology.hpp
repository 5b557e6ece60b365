#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

struct hwloc_topology;

namespace ddpbench {

/// Hardware threads, by the numbers that the kernel gives them.
using CpuSet = std::set<int>;

/// Reads "0-3,8". Anything else gives the empty set.
CpuSet parse_cpu_list(const std::string& list);
std::string to_cpu_list(const CpuSet& cpus);

/// The processors that this container or job allocation may use, however the process is bound.
class Topology {
 public:
  Topology();
  ~Topology();
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;

  std::optional<std::string> cpu_model() const;
  int numa_nodes() const;
  /// The hardware threads of each core, with neighbouring cores next to each other.
  std::vector<CpuSet> cores() const;

  /// The CPUs on which any thread of the process may run; empty when the system does not tell.
  CpuSet affinity(pid_t process) const;
  /// Binds every thread of this process. Returns whether the system agreed.
  bool bind(const CpuSet& cpus) const;

 private:
  hwloc_topology* topology_ = nullptr;
};

}  // namespace ddpbench
