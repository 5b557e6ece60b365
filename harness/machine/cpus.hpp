#pragma once

#include <string>
#include <vector>

#include "machine/topology.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

/// This process's affinity and cgroup quota. Counts are of hardware threads, and `usable_cores`
/// is what the rank would have alone.
RankCpus inspect_cpus(int rank);

/// Fills `usable_cores` for the ranks of one host. Ranks with equal quotas are taken to share one.
void share_cpus(std::vector<RankCpus>& host_ranks);

/// Deals whole cores to ranks in equal numbers, to within one. `near` holds, for each rank, the
/// CPUs that it prefers. Gives nothing when there are fewer cores than ranks.
std::vector<CpuSet> divide_cores(const std::vector<CpuSet>& cores, const std::vector<CpuSet>& near);

/// Binds all threads of this process to its share of the allowed cores, near its GPU. `gpus` holds
/// the PCI bus id of each local rank's GPU, or empty strings on CPUs. Does nothing when there are
/// fewer cores than ranks, or when the launcher has bound the ranks itself. Returns whether it
/// bound.
bool bind_to_share(int local_rank, const std::vector<std::string>& gpus);

}  // namespace ddpbench
