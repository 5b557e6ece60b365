#include "engine/studies/session/placement.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "engine/runtime/device.hpp"
#include "machine/label.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {

bool check_placements(const std::vector<Placement>& placements, bool share_gpu) {
  std::map<std::string, std::set<std::string>> gpus_of_host;
  std::map<std::string, std::size_t> ranks_of_host;
  for (std::size_t rank = 0; rank < placements.size(); ++rank) {
    const Placement& placement = placements[rank];
    if (placement.gpu_uuid.empty() != placements[0].gpu_uuid.empty()) {
      const std::size_t without = placement.gpu_uuid.empty() ? rank : 0;
      throw InputError(fmt::format("rank {} on {} sees no GPU, but other ranks do", without,
                                   placements[without].host));
    }
    if (placement.gpu_uuid.empty()) continue;
    gpus_of_host[placement.host].insert(placement.gpu_uuid);
    ++ranks_of_host[placement.host];
  }
  for (const auto& [host, gpus] : gpus_of_host) {
    if (ranks_of_host[host] == gpus.size()) continue;
    if (share_gpu) return true;
    throw InputError(
        fmt::format("{} ranks on {} have only {} GPU(s); start one rank per GPU, or pass "
                    "--share-gpu to test with ranks that take turns",
                    ranks_of_host[host], host, gpus.size()));
  }
  return false;
}

void require_given_gpus(const Launch& launch, const std::string& more_advice) {
  if (!launch.was_given_gpus) return;
  const GpuSearch found = find_gpus();
  if (found.count > 0) return;
  throw UnsupportedError(fmt::format("Slurm gave this job GPUs, but {}. Check nvidia-smi on {}{}",
                                     found.why_none, host_name(), more_advice));
}

std::string default_label(const std::vector<Placement>& placements) {
  std::vector<RankDevice> devices;
  for (const Placement& each : placements)
    devices.push_back({each.host, each.gpu_uuid, each.gpu_name});
  return label_for(devices);
}

}  // namespace ddpbench
