#include "analysis/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/conditions.hpp"
#include "analysis/compare/strict_gate.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// From the strictest way to match two cases to the loosest.
enum class Match { with_label, with_paths, without_paths, any_image_files };

using MatchKey = std::tuple<Match, std::string, Settings>;

Settings settings_to_match(const Case& group, const Keys& varied, Match match) {
  Settings settings = only(group.configuration, varied);
  if (match >= Match::without_paths) settings = without_paths(settings);
  if (match == Match::any_image_files && to_text(setting_of(settings, "data")) == "generated")
    settings["data"] = std::string("real");
  return settings;
}

MatchKey match_key(const Case& group, const Keys& varied, Match match) {
  return {match, match == Match::with_label ? group.first().label : "",
          settings_to_match(group, varied, match)};
}

Keys varied_in_either(const Side& baseline, const Side& other) {
  Keys varied = varied_keys(baseline.cases);
  varied.merge(varied_keys(other.cases));
  return varied;
}

bool are_runs_of_one_log(const std::vector<const Case*>& cases) {
  // Two long logs would otherwise make a million pairs.
  constexpr std::size_t kMostRunsToPair = 20;
  return !cases.empty() && cases.size() <= kMostRunsToPair &&
         std::ranges::all_of(cases, [&](const Case* group) {
           const auto& log = group->first().imported;
           return log && log->run && log->file == cases.front()->first().imported.value().file;
         });
}

Comparison pair_cases(const Side& baseline, const Side& other) {
  const Keys varied = varied_in_either(baseline, other);
  std::map<const Case*, std::vector<const Case*>> partners;
  std::set<const Case*> paired;
  for (const Match match :
       {Match::with_label, Match::with_paths, Match::without_paths, Match::any_image_files}) {
    std::map<MatchKey, std::vector<const Case*>> candidates;
    for (const Case& group : baseline.cases) {
      // Generated images stand in for a folder only where nothing closer was found.
      if (match == Match::any_image_files && paired.contains(&group)) continue;
      candidates[match_key(group, varied, match)].push_back(&group);
    }
    for (const Case& group : other.cases) {
      const auto& found = candidates[match_key(group, varied, match)];
      if ((found.size() == 1 || are_runs_of_one_log(found)) &&
          partners.emplace(&group, found).second)
        paired.insert(found.begin(), found.end());
    }
  }
  Comparison comparison{&baseline, &other};
  for (const Case& group : other.cases) {
    if (partners.contains(&group)) {
      for (const Case* partner : partners.at(&group)) comparison.pairs.push_back({partner, &group});
    } else {
      comparison.only_in_other.push_back(&group);
    }
  }
  for (const Case& group : baseline.cases) {
    if (!paired.contains(&group)) comparison.only_in_baseline.push_back(&group);
  }
  return comparison;
}

/// Empty for a comparable case.
std::string obstacle(const Side& side, const Case& group) {
  if (group.runs.empty()) return fmt::format("{} on {}", name_of(group.first().status), side.name);
  if (!group.first().summary) return "no training steps on " + side.name;
  if (!group.samples_per_s) {
    return fmt::format("the rate of {} is unknown: {}", side.name, why_no_rate(group));
  }
  return group.comparable() ? "" : "ranks shared a GPU on " + side.name;
}

bool has_ratio(const Pair& pair) { return pair.main_ratio().has_value(); }

bool hit_a_limit(const Result* run) {
  return run->status == Status::out_of_memory || run->status == Status::unsupported;
}

/// Each run that broke off is a miss. A case that is out of memory or unsupported in every repeat
/// is not: it only shows a limit of the machine.
void add_broken_runs(Gate& gate, const Side& side) {
  for (const Case& group : side.cases) {
    const auto broken =
        std::find_if(group.unfinished.begin(), group.unfinished.end(),
                     [&](const Result* run) { return !hit_a_limit(run) || !group.runs.empty(); });
    if (broken == group.unfinished.end()) continue;
    gate.misses.push_back(fmt::format("{} ({}): a run has the status {}.", side.name, group.name,
                                      name_of((*broken)->status)));
  }
}

void check_side(Gate& gate, const Comparison& comparison) {
  const auto miss = [&](const Case& group, const std::string& what) {
    gate.misses.push_back(fmt::format("{} ({}): {}.", comparison.other->name, group.name, what));
  };
  for (const Pair& pair : comparison.pairs) {
    if (!has_ratio(pair)) {
      if (pair.baseline->runs.empty()) continue;
      miss(*pair.other, "not checked, " + why_not_compared(comparison, pair));
      continue;
    }
    std::vector<std::string> work = different_work(pair);
    if (work.empty() && gate.strict) work = unlike_settings(pair);
    if (!work.empty()) {
      miss(*pair.other, "not checked, the runs differ in " + join(work, " and "));
      continue;
    }
    ++gate.checked;
    if (const auto why = why_undecided(pair, gate.max_slowdown_percent);
        gate.strict && !why.empty()) {
      gate.undecided.push_back(
          fmt::format("{} ({}): {}.", comparison.other->name, pair.other->name, why));
      continue;
    }
    if (pair.probe) {
      const GatedRatio worst = std::ranges::min(pair.probe->gated, {}, &GatedRatio::ratio);
      const double below = 100 * (1 - worst.ratio);
      if (below > gate.max_slowdown_percent + 1e-9)
        miss(*pair.other, fmt::format("{:.1f}% below the baseline {}", below, worst.what));
    }
    if (!pair.ratio) continue;
    const double slowdown = 100 * (1 - pair.ratio->value);
    if (slowdown <= gate.max_slowdown_percent + 1e-9) continue;
    const bool certain = pair.ratio->verdict == Verdict::slower;
    miss(*pair.other,
         fmt::format("{:.1f}% below the baseline's rate{}", slowdown,
                     certain ? "" : fmt::format(" ({})", name_of(pair.ratio->verdict))));
  }
  for (const Case* group : comparison.only_in_baseline) {
    if (!group->runs.empty()) miss(*group, "not checked, no case pairs with the baseline's");
  }
  if (std::ranges::none_of(comparison.pairs, has_ratio)) {
    gate.misses.push_back(comparison.other->name + ": nothing could be compared.");
  }
  add_broken_runs(gate, *comparison.other);
}

}  // namespace

std::vector<Comparison> compare_sides(const std::vector<Side>& sides) {
  std::vector<Comparison> comparisons;
  std::size_t family = 0;
  for (std::size_t i = 1; i < sides.size(); ++i) {
    for (const Pair& pair : comparisons.emplace_back(pair_cases(sides[0], sides[i])).pairs) {
      if (pair.baseline->runs.size() > 1 && pair.other->runs.size() > 1) ++family;
    }
  }
  for (Comparison& comparison : comparisons) {
    for (Pair& pair : comparison.pairs) {
      if (pair.baseline->runs.empty() || pair.other->runs.empty()) continue;
      pair.ratio = ratio_of(*pair.baseline, *pair.other, family);
      pair.probe = probe_ratios_of(*pair.baseline, *pair.other);
      pair.gap = gap_between(*pair.baseline, *pair.other);
      pair.differences = differences_between(*pair.baseline, *pair.other);
      if (pair.ratio) comparison.ratios.add(*pair.ratio);
    }
  }
  return comparisons;
}

std::vector<std::string> different_work(const Pair& pair) {
  std::vector<std::string> found = pair.probe ? pair.probe->unlike : std::vector<std::string>{};
  for (const Difference& each : pair.differences) {
    if (each.what == "workload" || each.what == "image_size" || each.what == "sequence_length" ||
        each.what == kModelSize)
      found.push_back(fmt::format("{} ({} against {})", each.what, each.other, each.baseline));
  }
  const auto before = pair.baseline->kind_of_data();
  const auto after = pair.other->kind_of_data();
  if (before && after && before != after)
    found.push_back(fmt::format("kind of data ({} against {})", *after, *before));
  return found;
}

std::string why_not_compared(const Comparison& comparison, const Pair& pair) {
  if (pair.probe) return pair.probe->obstacle;
  const std::string first = obstacle(*comparison.baseline, *pair.baseline);
  const std::string second = obstacle(*comparison.other, *pair.other);
  if (first.empty() && second.empty()) {
    if (pair.baseline->unit() == pair.other->unit()) {
      return fmt::format(
          "the sequences differ in length, and {} trains {:.0f} tokens/s where {} trains {:.0f}",
          comparison.other->name, pair.other->tokens_per_s.value_or(0), comparison.baseline->name,
          pair.baseline->tokens_per_s.value_or(0));
    }
    return fmt::format("{} counts {} and {} counts {}", comparison.baseline->name,
                       pair.baseline->unit(), comparison.other->name, pair.other->unit());
  }
  return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

std::string why_unpaired(const Comparison& comparison, const Case& other) {
  const Keys varied = varied_in_either(*comparison.baseline, *comparison.other);
  const Settings wanted = settings_to_match(other, varied, Match::any_image_files);
  std::vector<std::string> fewest;
  for (const Case& group : comparison.baseline->cases) {
    const Settings offered = settings_to_match(group, varied, Match::any_image_files);
    std::vector<std::string> keys;
    for (const std::string& key : differing_keys(wanted, offered)) {
      keys.push_back(fmt::format("{} ({} against {})", key,
                                 to_text(setting_of(other.configuration, key)),
                                 to_text(setting_of(group.configuration, key))));
    }
    if (keys.empty()) return "fits several of the baseline's cases";
    if (fewest.empty() || keys.size() < fewest.size()) fewest = keys;
  }
  return "differs from the baseline's closest case in " + join(fewest, " and ");
}

Gate check_slowdown(const std::vector<Comparison>& comparisons, double percent, bool strict) {
  Gate gate{.max_slowdown_percent = percent, .strict = strict};
  if (!comparisons.empty()) add_broken_runs(gate, *comparisons.front().baseline);
  for (const Comparison& comparison : comparisons) check_side(gate, comparison);
  return gate;
}

}  // namespace ddpbench
