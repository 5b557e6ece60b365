#include "engine/studies/session/placement.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "support/errors.hpp"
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

std::string default_label(const std::vector<Placement>& placements) {
  std::set<std::string> hosts;
  std::map<std::string, std::set<std::string>> gpus_by_name;
  for (const Placement& placement : placements) {
    hosts.insert(placement.host);
    if (!placement.gpu_uuid.empty())
      gpus_by_name[placement.gpu_name].insert(placement.host + placement.gpu_uuid);
  }
  std::vector<std::string> kinds;
  for (const auto& [name, gpus] : gpus_by_name) {
    constexpr std::string_view kMaker = "NVIDIA ";
    kinds.push_back(fmt::format("{}x {}", gpus.size(),
                                name.substr(name.starts_with(kMaker) ? kMaker.size() : 0)));
  }
  return fmt::format("{} on {}{}", kinds.empty() ? "CPU" : join(kinds, " + "),
                     placements.at(0).host,
                     hosts.size() > 1 ? fmt::format(" and {} more", hosts.size() - 1) : "");
}

}  // namespace ddpbench
