#include "machine/cpus.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "machine/system_files.hpp"

namespace ddpbench {
namespace {

CpuSet common(const CpuSet& a, const CpuSet& b) {
  CpuSet both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

/// The size of part `index` when `total` things are cut into `parts` nearly equal parts.
std::size_t part_of(std::size_t total, std::size_t parts, std::size_t index) {
  return total / parts + (index < total % parts ? 1 : 0);
}

/// Moves up to `wanted` free cores that lie in `region` to `share`. Returns how many it moved.
std::size_t take(std::vector<CpuSet>& free, const CpuSet& region, std::size_t wanted,
                 CpuSet& share) {
  std::size_t taken = 0;
  for (auto core = free.begin(); core != free.end() && taken < wanted;) {
    if (common(*core, region).empty()) {
      ++core;
      continue;
    }
    share.merge(*core);
    core = free.erase(core);
    ++taken;
  }
  return taken;
}

}  // namespace

RankCpus inspect_cpus(int rank) {
  const CpuSet cpus = Topology().affinity(getpid());
  std::vector<RankCpus> alone = {{.rank = rank,
                                  .affinity = to_cpu_list(cpus),
                                  .affinity_cores = static_cast<int>(cpus.size()),
                                  .quota_cores = SystemFiles().cpu_quota_cores()}};
  share_cpus(alone);
  return alone.front();
}

void share_cpus(std::vector<RankCpus>& host_ranks) {
  std::map<int, int> ranks_on_cpu;
  for (const RankCpus& rank : host_ranks) {
    for (const int cpu : parse_cpu_list(rank.affinity)) ++ranks_on_cpu[cpu];
  }
  std::map<double, double> demand_on_quota;
  for (RankCpus& rank : host_ranks) {
    // Counted by sharers first: adding thirds one by one would leave 48 / 3 just under 16.
    std::map<int, int> cpus_by_sharers;
    for (const int cpu : parse_cpu_list(rank.affinity)) ++cpus_by_sharers[ranks_on_cpu[cpu]];
    rank.usable_cores = 0;
    for (const auto& [sharers, cpus] : cpus_by_sharers) {
      rank.usable_cores += static_cast<double>(cpus) / sharers;
    }
    if (rank.quota_cores) demand_on_quota[*rank.quota_cores] += rank.usable_cores;
  }
  for (RankCpus& rank : host_ranks) {
    if (!rank.quota_cores) continue;
    const double demand = demand_on_quota[*rank.quota_cores];
    if (demand > *rank.quota_cores) {
      rank.usable_cores = rank.usable_cores * *rank.quota_cores / demand;
    }
  }
}

std::vector<CpuSet> divide_cores(const std::vector<CpuSet>& cores,
                                 const std::vector<CpuSet>& near) {
  if (cores.size() < near.size()) return {};
  CpuSet anywhere;
  for (const CpuSet& core : cores) anywhere.insert(core.begin(), core.end());
  std::vector<CpuSet> free = cores;
  std::vector<CpuSet> shares(near.size());
  std::vector<std::size_t> lacking(near.size());
  std::map<CpuSet, std::size_t> served;
  // Ranks that prefer the same cores split those evenly, so that none is left with far ones alone.
  for (std::size_t rank = 0; rank < near.size(); ++rank) {
    const CpuSet& region = near[rank];
    const auto is_near = [&](const CpuSet& core) { return !common(core, region).empty(); };
    const std::size_t due = part_of(cores.size(), near.size(), rank);
    const std::size_t due_nearby = part_of(std::ranges::count_if(cores, is_near),
                                           std::ranges::count(near, region), served[region]++);
    lacking[rank] = due - take(free, region, std::min(due, due_nearby), shares[rank]);
  }
  for (std::size_t rank = 0; rank < near.size(); ++rank) {
    take(free, anywhere, lacking[rank], shares[rank]);
  }
  return shares;
}

bool bind_to_share(int local_rank, const std::vector<std::string>& gpus) {
  const Topology topology;
  const CpuSet allowed = topology.affinity(getpid());
  // Shares are disjoint and use every core only when all ranks divide the same set.
  if (allowed.size() < topology.affinity(getppid()).size()) return false;
  std::vector<CpuSet> cores;
  for (const CpuSet& core : topology.cores()) {
    if (CpuSet cpus = common(core, allowed); !cpus.empty()) cores.push_back(std::move(cpus));
  }
  const SystemFiles files;
  std::vector<CpuSet> near;
  near.reserve(gpus.size());
  for (const std::string& gpu : gpus) near.push_back(files.cpus_near(gpu));
  const auto shares = divide_cores(cores, near);
  return !shares.empty() && topology.bind(shares.at(local_rank));
}

}  // namespace ddpbench
