#include "report/conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/effects.hpp"
#include "analysis/efficiency.hpp"
#include "analysis/findings.hpp"
#include "report/diagnosis_sections.hpp"
#include "report/finding_sections.hpp"
#include "report/probe_sections.hpp"
#include "report/run_text.hpp"
#include "report/verdicts.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostVerdicts = 3;

using Lines = std::vector<std::string>;

/// Those that have a ratio, the highest first.
std::vector<const Comparison*> ranked_comparisons(const Study& study) {
  std::vector<const Comparison*> ranked;
  for (const Comparison& comparison : study.comparisons) {
    if (comparison.ratios.count > 0) ranked.push_back(&comparison);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const Comparison* a, const Comparison* b) {
    return a->ratios.typical > b->ratios.typical;
  });
  return ranked;
}

void add_highest_rate(Lines& lines, const Study& study) {
  const Side* leader = nullptr;
  const Case* best = nullptr;
  std::size_t cases = 0;
  for (const Side& side : study.sides) {
    cases += side.cases.size();
    const Case* group = fastest_case(side);
    if (group == nullptr || (best != nullptr && group->images_per_s <= best->images_per_s))
      continue;
    leader = &side;
    best = group;
  }
  if (best == nullptr || cases <= 2) return;
  lines.push_back(fmt::format("The highest rate is {}, on {}.",
                              quantity(best->images_per_s, "images/s"), named(*leader, *best)));
}

/// Fastest first. Of many machines only the two ends are spelt out; ranking_table has them all.
void add_verdicts(Lines& lines, const Study& study) {
  const std::vector<const Comparison*> ranked = ranked_comparisons(study);
  const bool many = ranked.size() > kMostVerdicts;
  for (const Comparison* comparison : ranked) {
    if (!many || comparison == ranked.front() || comparison == ranked.back())
      lines.push_back(verdict_on(*comparison));
  }
  for (const Comparison& comparison : study.comparisons) {
    if (comparison.ratios.count == 0) lines.push_back(verdict_on(comparison));
  }
}

struct StalledSide {
  const Side* side = nullptr;
  const Case* worst = nullptr;
  Stalls stalls;
  std::size_t cases = 0;
};

StalledSide stalls_on(const Side& side) {
  StalledSide found{&side};
  for (const Case& group : side.cases) {
    const auto stalls = stalls_of(group);
    if (!stalls) continue;
    if (++found.cases > 1 && stalls->lost_share <= found.stalls.lost_share) continue;
    found.worst = &group;
    found.stalls = *stalls;
  }
  return found;
}

/// The worst machine in full, and the others by name.
void add_stalls(Lines& lines, const Study& study) {
  std::multimap<double, StalledSide, std::greater<>> stalled;
  Lines clean;
  for (const Side& side : study.sides) {
    const StalledSide found = stalls_on(side);
    if (found.cases > 0) {
      stalled.emplace(found.stalls.lost_share, found);
    } else if (fastest_case(side) != nullptr) {
      clean.push_back(side.name);
    }
  }
  if (stalled.empty()) return;
  const StalledSide worst = stalled.extract(stalled.begin()).mapped();
  const std::string subject = named(*worst.side, *worst.worst);
  lines.push_back(describe_stalls(
      worst.cases > 1
          ? fmt::format("{}, the worst of its {} cases that stall,", subject, worst.cases)
          : subject,
      worst.stalls));
  Lines others;
  for (const auto& [share, found] : stalled) {
    others.push_back(fmt::format("{} ({}{})", found.side->name,
                                 found.side->cases.size() > 1 ? "up to " : "", percent(share)));
  }
  if (!others.empty())
    lines.push_back(fmt::format("Stalls also take time on {}.", listed(others, 10)));
  if (!clean.empty())
    lines.push_back(fmt::format("No such stalls were found on {}.", listed(clean, 10)));
}

/// Of a single result, unless the sentence on stalls says the same.
void add_first_finding(Lines& lines, const Study& study) {
  if (study.stored.size() != 1) return add_stalls(lines, study);
  const Result& run = *study.stored.begin()->first;
  const Lines diagnosed = diagnosis_conclusions(run);
  lines.insert(lines.end(), diagnosed.begin(), diagnosed.end());
  const std::vector<Finding> findings = findings_of(run);
  if (run.diagnosis || findings.empty()) return;
  const auto stalls = find_stalls(run);
  if (stalls && stalls->cause == findings.front().cause) return add_stalls(lines, study);
  lines.push_back(fmt::format("The first finding is {}.", describe_finding(findings.front(), run)));
}

/// The fastest case that loads its images, as an epoch must; failing that, the fastest.
const Case* case_to_price(const Side& side) {
  const Case* best = nullptr;
  const auto merit = [](const Case& group) {
    return std::pair{!group.has_caveat("synthetic_data"), group.images_per_s};
  };
  for (const Case& group : side.cases) {
    if (cost_per_epoch(group, side.price_per_hour) &&
        (best == nullptr || merit(group) > merit(*best)))
      best = &group;
  }
  return best;
}

void add_costs(Lines& lines, const Study& study) {
  std::multimap<Figure, std::string> costs;
  for (const Side& side : study.sides) {
    if (const Case* best = case_to_price(side)) {
      const Figure cost = cost_per_epoch(*best, side.price_per_hour);
      costs.emplace(cost, fmt::format("{} on {}", number(cost), named(side, *best)));
    } else if (side.price_per_hour) {
      lines.push_back(side.name +
                      " has no cost per epoch: its rate is unknown or not that of real training.");
    }
  }
  Lines items;
  for (const auto& entry : costs) items.push_back(entry.second);
  if (items.empty()) return;
  lines.push_back("In the currency of the prices given, an ImageNet epoch costs " +
                  listed(items, 10) + ".");
}

/// Up to four settings, the one that matters most first.
void add_toggles(Lines& lines, const Side& side) {
  std::multimap<double, std::string, std::greater<>> by_size;
  for (const ToggleEffect& effect : toggle_effects(side)) {
    by_size.emplace(std::abs(std::log(effect.ratios.typical)),
                    fmt::format("{} from {} ({})", change(effect.ratios.typical),
                                describe_change(effect.key, effect.from, effect.to),
                                describe_verdicts(effect.ratios)));
  }
  Lines items;
  for (const auto& entry : by_size) items.push_back(entry.second);
  items.resize(std::min<std::size_t>(4, items.size()));
  if (!items.empty()) lines.push_back("The rate typically changes by " + join(items, "; ") + ".");
}

void add_other_differences(Lines& lines, const Study& study) {
  std::set<std::string> names;
  for (const Comparison& comparison : study.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      for (const Difference& difference : pair.differences) {
        if (difference.certain()) names.insert(difference.what);
      }
    }
  }
  if (names.empty()) return;
  lines.push_back(fmt::format("The runs also differ in {}, which may account for part of a ratio.",
                              listed({names.begin(), names.end()})));
}

void add_gaps_in_the_data(Lines& lines, const Study& study) {
  std::size_t unfinished = 0;
  std::set<std::string> voiding;
  for (const Side& side : study.sides) {
    for (const Case& group : side.cases) {
      unfinished += group.unfinished.size();
      for (const char* caveat : {"cpu", "shared_gpu", "injected", "timed_workload", "diverged"}) {
        if (group.has_caveat(caveat)) voiding.insert(caveat);
      }
      if (!group.runs.empty() && group.first().source == Source::predicted)
        voiding.insert("predicted");
      for (const std::string& line : probe_conclusions(group.first())) {
        lines.push_back(study.stored.size() > 1 ? named(side, group) + ": " + line : line);
      }
    }
  }
  if (!voiding.empty()) {
    lines.push_back(
        fmt::format("Some figures are not those of real training on GPUs ({}): see the caveats.",
                    join({voiding.begin(), voiding.end()}, ", ")));
  }
  if (unfinished > 0 && study.stored.size() > 1) {
    lines.push_back(counted(unfinished, "run") +
                    " did not complete, and no rate or ratio includes such runs.");
  }
}

}  // namespace

Table ranking_table(const Study& study) {
  const std::vector<const Comparison*> ranked = ranked_comparisons(study);
  if (ranked.size() <= kMostVerdicts) return {};
  Table table{{text_column("machine"),
               {"typical ratio"},
               {"lowest"},
               {"highest"},
               {"cases"},
               text_column("against " + study.sides.front().name)}};
  for (const Comparison* comparison : ranked) {
    const RatioSummary& ratios = comparison->ratios;
    table.add({comparison->other->name, times(ratios.typical), times(ratios.lowest),
               times(ratios.highest), std::to_string(ratios.count), describe_verdicts(ratios)});
  }
  return table;
}

Sentences conclusion_of(const Study& study) {
  Lines lines;
  if (const auto& gate = study.gate) {
    lines.push_back(fmt::format("The limit of {:g}% on slowdown is {}; {} checked.",
                                gate->max_slowdown_percent, gate->misses.empty() ? "met" : "MISSED",
                                counted(gate->checked, "case")));
  }
  if (study.comparisons.empty()) {
    for (const Side& side : study.sides) lines.push_back(summary_of(side));
  }
  add_verdicts(lines, study);
  add_other_differences(lines, study);
  if (!study.comparisons.empty()) add_highest_rate(lines, study);
  if (study.sides.size() == 1) add_toggles(lines, study.sides.front());
  add_first_finding(lines, study);
  add_costs(lines, study);
  add_gaps_in_the_data(lines, study);
  std::erase(lines, "");
  return {lines, Tone::conclusion};
}

}  // namespace ddpbench
