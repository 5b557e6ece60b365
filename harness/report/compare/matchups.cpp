#include "report/compare/matchups.hpp"

#include <algorithm>
#include <map>

#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

std::string workload_name(const Case& group) {
  return to_text(setting_of(group.configuration, "workload"));
}

/// Without fused layers, the tuned engine is slower than torch.compile, and so no ceiling.
bool has_fused_run(const Pair* pair) {
  return std::ranges::all_of(std::array{pair->baseline, pair->other}, [](const Case* group) {
    const auto& parts = group->first().tuned_parts;
    return parts && std::ranges::count(*parts, "layers") > 0;
  });
}

Matchup matchup_of(const Comparison& comparison, const std::vector<const Pair*>& pairs) {
  std::vector<DataSlice> slices = slices_of(pairs);
  std::ranges::stable_sort(slices, {}, &DataSlice::tuned);
  Matchup matchup{.comparison = &comparison, .main = slices.front()};
  matchup.reasons = mean_reasons(comparison, matchup.main.pairs);
  for (auto slice = slices.begin() + 1; slice != slices.end(); ++slice) {
    if (slice->synthetic && !slice->tuned) matchup.without_loader = *slice;
    if (slice->tuned && std::ranges::all_of(slice->pairs, has_fused_run)) matchup.ceiling = *slice;
  }
  return matchup;
}

Ratio overall_ratio(const DataSlice& slice, std::size_t family) {
  // One pair keeps the verdict that it has in the table of all cases.
  if (slice.pairs.size() == 1) return slice.pairs.front()->ratio.value_or(Ratio{});
  std::vector<std::pair<const Case*, const Case*>> cases;
  cases.reserve(slice.pairs.size());
  for (const Pair* pair : slice.pairs) cases.emplace_back(pair->baseline, pair->other);
  return mean_ratio(cases, family);
}

std::vector<PlannedTraining> trainings_of(const Report& report, const Contest& contest) {
  std::map<const Side*, const Case*> fastest;
  const auto offer = [&](const Side* side, const Case* group) {
    const Case*& best = fastest[side];
    if (best == nullptr || group->samples_per_s > best->samples_per_s) best = group;
  };
  for (const Matchup& matchup : contest.matchups) {
    for (const Pair* pair : matchup.main.pairs) {
      if (!different_work(*pair).empty()) continue;
      offer(matchup.comparison->baseline, pair->baseline);
      offer(matchup.comparison->other, pair->other);
    }
  }
  const bool in_tokens = std::ranges::all_of(
      fastest, [](const auto& entry) { return entry.second->tokens_per_s.has_value(); });
  std::vector<PlannedTraining> trainings;
  for (const auto& [side, group] : fastest) {
    const auto figures =
        training_cost(*group, report.training_size, in_tokens, side->price_per_hour);
    if (figures) {
      trainings.push_back({side, group, *figures});
    } else if (trainings.empty()) {
      break;
    }
  }
  return trainings;
}

}  // namespace

std::vector<Contest> contests_of(const Report& report) {
  std::vector<Contest> contests;
  std::size_t family = 0;
  for (const Comparison& comparison : report.comparisons) {
    std::map<std::string, std::vector<const Pair*>> by_model;
    for (const Pair& pair : comparison.pairs) {
      if (!pair.ratio) continue;
      if (comparison.ratios.count > 1 && has_run_of_a_log(pair)) return {};
      const std::string model = workload_name(*pair.baseline);
      if (std::ranges::count(contests, model, &Contest::model) == 0) contests.push_back({model});
      by_model[model].push_back(&pair);
    }
    for (const auto& [model, pairs] : by_model) {
      std::ranges::find(contests, model, &Contest::model)
          ->matchups.push_back(matchup_of(comparison, pairs));
      ++family;
    }
  }
  for (Contest& contest : contests) {
    if (contests.size() == 1) contest.model.clear();
    for (Matchup& matchup : contest.matchups) matchup.ratio = overall_ratio(matchup.main, family);
    std::ranges::stable_sort(contest.matchups, std::greater<>(),
                             [](const Matchup& matchup) { return matchup.ratio.value; });
    contest.trainings = trainings_of(report, contest);
  }
  return contests;
}

}  // namespace ddpbench
