#include "analysis/profile/profiles.hpp"

#include <algorithm>
#include <map>

namespace ddpbench {

Profile join_profiles(const std::vector<Profile>& ranks) {
  // A collective's kernel lasts as long as it waits for the slowest rank.
  const auto own_ms = [](const Profile& profile) {
    const KernelTotals& totals = profile.ranks.at(0).totals;
    return totals.kernel_ms - totals.communication_ms.value_or(0);
  };
  Profile joined = *std::max_element(ranks.begin(), ranks.end(),
                                     [&](auto& a, auto& b) { return own_ms(a) < own_ms(b); });
  joined.ranks.clear();
  for (const Profile& profile : ranks) joined.ranks.push_back(profile.ranks.at(0));
  return joined;
}

std::vector<SlowerLayer> slower_layers(const Profile& baseline, const Profile& other) {
  constexpr double kLeastRatio = 1.05;
  std::map<std::string_view, const LayerProfile*> before;
  for (const LayerProfile& layer : baseline.layers) before[layer.name] = &layer;
  std::vector<SlowerLayer> slower;
  for (const LayerProfile& layer : other.layers) {
    const auto found = before.find(layer.name);
    if (found != before.end() && layer.ms() > kLeastRatio * found->second->ms()) {
      slower.push_back({found->second, &layer});
    }
  }
  std::stable_sort(slower.begin(), slower.end(),
                   [](auto& a, auto& b) { return a.added_ms() > b.added_ms(); });
  return slower;
}

std::optional<std::vector<SlowerLayer>> slower_layers(const Pair& pair) {
  const auto& baseline = pair.baseline->first().profile;
  const auto& other = pair.other->first().profile;
  if (!pair.ratio || !baseline || !other || baseline->layers.empty() || other->layers.empty()) {
    return std::nullopt;
  }
  return slower_layers(*baseline, *other);
}

}  // namespace ddpbench
