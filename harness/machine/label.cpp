#include "machine/label.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "support/text.hpp"

namespace ddpbench {

std::string label_for(const std::vector<RankDevice>& ranks) {
  std::set<std::string> hosts;
  std::map<std::string, std::set<std::string>> gpus_by_name;
  for (const RankDevice& rank : ranks) {
    hosts.insert(rank.host);
    if (!rank.gpu_name.empty()) gpus_by_name[rank.gpu_name].insert(rank.host + rank.gpu_id);
  }
  std::vector<std::string> kinds;
  for (const auto& [name, gpus] : gpus_by_name) {
    constexpr std::string_view kMaker = "NVIDIA ";
    kinds.push_back(fmt::format("{}x {}", gpus.size(),
                                name.substr(name.starts_with(kMaker) ? kMaker.size() : 0)));
  }
  return fmt::format("{} on {}{}", kinds.empty() ? "CPU" : join(kinds, " + "), ranks.at(0).host,
                     hosts.size() > 1 ? fmt::format(" and {} more", hosts.size() - 1) : "");
}

}  // namespace ddpbench
