#include "analysis/compare/median_run.hpp"

#include <algorithm>

#include "analysis/findings/findings.hpp"

namespace ddpbench {

const Result* median_run(const Case& measured) {
  std::vector<std::pair<double, const Result*>> by_loss;
  for (const Result* run : measured.runs) {
    double lost_ms = 0;
    for (const Finding& finding : findings_of(*run)) lost_ms += finding.cost_ms.value_or(0);
    by_loss.emplace_back(lost_ms, run);
  }
  std::stable_sort(by_loss.begin(), by_loss.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  return by_loss.empty() ? nullptr : by_loss[by_loss.size() / 2].second;
}

std::optional<Stalls> stalls_of(const Case& measured) {
  if (measured.runs.empty() || measured.has_caveat("shared_gpu")) return std::nullopt;
  std::vector<std::optional<Stalls>> found;
  found.reserve(measured.runs.size());
  for (const Result* run : measured.runs) found.push_back(find_stalls(*run));
  const auto lost = [](const std::optional<Stalls>& stalls) {
    return stalls ? stalls->lost_share : 0;
  };
  std::sort(found.begin(), found.end(),
            [&](const auto& a, const auto& b) { return lost(a) < lost(b); });
  return found[found.size() / 2];
}

}  // namespace ddpbench
