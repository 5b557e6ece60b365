#include "report/compare/matchups.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

std::string workload_name(const Case& group) {
  return to_text(setting_of(group.configuration, "workload"));
}

/// Without fused layers, the tuned engine is slower than torch.compile, and so no ceiling.
bool has_fused_run(const Pair* pair) {
  return ran_fused_layers(pair->baseline->first()) && ran_fused_layers(pair->other->first());
}

bool is_beyond_the_machine(const Case& group) {
  return group.runs.empty() && std::ranges::all_of(group.unfinished, [](const Result* run) {
           return run->status == Status::out_of_memory || run->status == Status::unsupported;
         });
}

std::optional<FastestCases> fastest_cases(const Comparison& comparison, const DataSlice& slice) {
  FastestCases fastest;
  const auto offer = [](const Case*& best, const Case* group) {
    if (best == nullptr || group->samples_per_s > best->samples_per_s) best = group;
  };
  for (const Pair* pair : slice.pairs) {
    if (!different_work(*pair).empty()) continue;
    offer(fastest.baseline, pair->baseline);
    offer(fastest.other, pair->other);
  }
  if (fastest.baseline == nullptr || fastest.other == nullptr) return std::nullopt;
  const auto offer_if_alike = [&](const Case*& best, const Case* group) {
    static const Keys work = {"workload", "engine", "data", "image_size", "sequence_length"};
    if (group->comparable() && group->unit() == best->unit() &&
        only(group->configuration, work) == only(best->configuration, work))
      offer(best, group);
  };
  for (const Pair& pair : comparison.pairs) {
    if (is_beyond_the_machine(*pair.other)) offer_if_alike(fastest.baseline, pair.baseline);
    if (is_beyond_the_machine(*pair.baseline)) offer_if_alike(fastest.other, pair.other);
  }
  fastest.ratio = mean_ratio({{fastest.baseline, fastest.other}}, 1);
  return fastest;
}

Matchup matchup_of(const Comparison& comparison, const std::vector<const Pair*>& pairs) {
  std::vector<DataSlice> slices = slices_of(pairs);
  std::ranges::stable_sort(slices, {}, &DataSlice::tuned);
  Matchup matchup{.comparison = &comparison, .main = slices.front()};
  matchup.fastest = fastest_cases(comparison, matchup.main);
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

/// A machine that wins only in settings that nobody would choose must not win on their mean.
void let_the_fastest_case_decide(Matchup& matchup) {
  constexpr double kLeastLead = 0.02;
  if (!matchup.fastest || matchup.fastest->ratio.verdict == Verdict::no_clear_difference) return;
  const double lead = std::log(matchup.fastest->ratio.value);
  const std::vector<const Pair*> pairs = matchup.main.pairs;
  const auto agreement = [&](const Pair* pair) {
    return lead * std::log(pair->ratio.value_or(Ratio{}).value);
  };
  const Pair* top = std::ranges::max(pairs, {}, [&](const Pair* pair) {
    return (lead > 0 ? pair->other : pair->baseline)->samples_per_s;
  });
  const Ratio ratio = top->ratio.value_or(Ratio{});
  const bool mean_misleads = matchup.ratio.verdict == Verdict::no_clear_difference
                                 ? ratio.verdict != Verdict::no_clear_difference
                                 : lead * std::log(matchup.ratio.value) < 0;
  if (!mean_misleads || std::abs(lead) < kLeastLead || agreement(top) <= 0) return;
  if (const Pair* least = std::ranges::min(pairs, {}, agreement); agreement(least) < 0)
    matchup.contrary = least;
  matchup.main = slices_of({top}).front();
  matchup.ratio = ratio;
  matchup.without_loader.reset();
}

std::vector<PlannedTraining> trainings_of(const Report& report, const Contest& contest) {
  std::map<const Side*, const Case*> fastest;
  const auto offer = [&](const Side* side, const Case* group) {
    const Case*& best = fastest[side];
    if (best == nullptr || group->samples_per_s > best->samples_per_s) best = group;
  };
  for (const Matchup& matchup : contest.matchups) {
    if (!matchup.fastest) continue;
    offer(matchup.comparison->baseline, matchup.fastest->baseline);
    offer(matchup.comparison->other, matchup.fastest->other);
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
    for (Matchup& matchup : contest.matchups) {
      matchup.ratio = overall_ratio(matchup.main, family);
      let_the_fastest_case_decide(matchup);
      matchup.reasons = mean_reasons(*matchup.comparison, matchup.main.pairs);
    }
    std::ranges::stable_sort(contest.matchups, std::greater<>(),
                             [](const Matchup& matchup) { return matchup.ratio.value; });
    contest.trainings = trainings_of(report, contest);
  }
  return contests;
}

}  // namespace ddpbench
