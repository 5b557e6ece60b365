#include "report/conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/effects.hpp"
#include "analysis/efficiency.hpp"
#include "report/imported_text.hpp"
#include "report/rank_tables.hpp"
#include "report/run_text.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Lines = std::vector<std::string>;

std::string named(const Side& side, const Case& group) {
  return side.cases.size() == 1 ? side.name : fmt::format("{} ({})", side.name, group.name);
}

/// Up to three parts of at least `least` in size, the largest first.
std::vector<std::pair<std::size_t, double>> largest_parts(const Ledger& ledger, double least) {
  std::vector<std::pair<std::size_t, double>> parts;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    const double ms = ledger.ms[i].value_or(0);
    if (ms != 0 && std::abs(ms) >= least) parts.emplace_back(i, ms);
  }
  std::sort(parts.begin(), parts.end(),
            [](const auto& a, const auto& b) { return std::abs(a.second) > std::abs(b.second); });
  parts.resize(std::min<std::size_t>(3, parts.size()));
  return parts;
}

/// The parts that make the gap, as means over the pairs.
std::string why(const Comparison& comparison) {
  if (comparison.ratios.with(Verdict::no_clear_difference) == comparison.ratios.count) return "";
  const bool per_image =
      std::any_of(comparison.pairs.begin(), comparison.pairs.end(),
                  [](const Pair& pair) { return pair.gap && pair.gap->per_1000_images; });
  Ledger sums;
  double total = 0;
  double count = 0;
  for (const Pair& pair : comparison.pairs) {
    const auto gap = gap_between(*pair.baseline, *pair.other, per_image);
    if (!gap || gap->unattributed_ms) continue;
    ++count;
    total += gap->total_ms;
    for (std::size_t i = 0; i < kPartCount; ++i) {
      sums.ms[i] = sums.ms[i].value_or(0) + gap->parts_ms.ms[i].value_or(0);
    }
  }
  Lines parts;
  for (const auto& [part, ms] : largest_parts(sums, std::abs(total) / 10)) {
    parts.push_back(fmt::format("{} {} in {}", quantity(std::abs(ms) / count, "ms"),
                                ms < 0 ? "less" : "more", part_title(part)));
  }
  if (parts.empty()) return "";
  return fmt::format(" Per {} it spends{} {}.", per_image ? "1,000 images" : "step",
                     count > 1 ? ", on average," : "", listed(parts));
}

std::string one_pair(const Comparison& comparison, const Pair& pair, const Ratio& ratio) {
  const std::string other = named(*comparison.other, *pair.other);
  const std::string baseline = named(*comparison.baseline, *pair.baseline);
  const std::string figures =
      fmt::format("{} against {} images/s, a ratio of {}{}", number(pair.other->images_per_s),
                  number(pair.baseline->images_per_s), times(ratio.value),
                  ratio.ci95 ? " (95% interval " + span_of(ratio.ci95) + ")" : "");
  if (ratio.verdict == Verdict::no_clear_difference) {
    return fmt::format("{} shows no clear difference from {}: {}.", other, baseline, figures);
  }
  if (ratio.verdict == Verdict::faster || ratio.verdict == Verdict::slower) {
    return fmt::format("{} is {} than {}: {}.", other, name_of(ratio.verdict), baseline, figures);
  }
  const char* relation = ratio.value > 1 ? "faster than" : "slower than";
  if (std::abs(ratio.value - 1) < 0.005) relation = "about as fast as";
  return fmt::format("{} ran {} {}: {} ({}, so not certain).", other, relation, baseline, figures,
                     name_of(ratio.verdict));
}

std::string verdict_on(const Comparison& comparison) {
  const RatioSummary& ratios = comparison.ratios;
  const std::string& other = comparison.other->name;
  const std::string& baseline = comparison.baseline->name;
  if (ratios.count == 0) {
    return fmt::format("{} has no ratio to {}: {}.", other, baseline,
                       comparison.pairs.empty()
                           ? "no cases pair up"
                           : why_not_compared(comparison, comparison.pairs.front()));
  }
  for (const Pair& pair : comparison.pairs) {
    if (ratios.count == 1 && pair.ratio)
      return one_pair(comparison, pair, *pair.ratio) + why(comparison);
  }
  const std::string figures =
      fmt::format("{} its rate (the geometric mean of {} cases, from {} to {})",
                  times(ratios.typical), ratios.count, times(ratios.lowest), times(ratios.highest));
  for (const Verdict verdict : {Verdict::faster, Verdict::slower}) {
    if (ratios.with(verdict) != ratios.count) continue;
    return fmt::format("{} is {} than {} in every case, at {}.{}", other, name_of(verdict),
                       baseline, figures, why(comparison));
  }
  const bool unsure =
      ratios.with(Verdict::single_run) + ratios.with(Verdict::too_few_repeats) == ratios.count;
  return fmt::format("Against {}, {} ran at {}: {}{}.{}", baseline, other, figures,
                     describe_verdicts(ratios), unsure ? ", so not certain" : "", why(comparison));
}

std::string where_time_goes(const Case& group) {
  if (!has_whole_ledger(group) || group.step_ms.value_or(0) <= 0) return "";
  const double step_ms = group.step_ms.value_or(0);
  Lines parts;
  for (const auto& [part, ms] : largest_parts(group.ledger_ms, step_ms / 20)) {
    parts.push_back(fmt::format("{} ({})", part_title(part), percent(ms / step_ms)));
  }
  return fmt::format(" Its step of {} goes mostly to {}.", quantity(step_ms, "ms"), listed(parts));
}

std::string summary_of(const Side& side) {
  if (const Case* best = fastest_case(side)) {
    const std::string rate =
        fmt::format("{} ({}; {}, effective precision {})", quantity(best->images_per_s, "images/s"),
                    name_of(best->first().source), counted(best->runs.size(), "run"),
                    best->first().precision_effective.value_or("unknown"));
    return (side.cases.size() == 1 ? fmt::format("{} trains at {}.", side.name, rate)
                                   : fmt::format("{} had its highest rate with {}: {}.", side.name,
                                                 best->name, rate)) +
           where_time_goes(*best);
  }
  for (const Case& group : side.cases) {
    if (group.runs.empty()) continue;
    if (group.first().collectives) return "";
    if (group.images_per_s) return side.name + " ran its ranks on one GPU, so no time is a cost.";
    return fmt::format("{} takes {} per step. Its rate is unknown: give --global-batch.", side.name,
                       quantity(group.step_ms, "ms"));
  }
  return fmt::format("{} has no complete run ({}).", side.name,
                     name_of(side.cases.front().first().status));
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

void add_stalls(Lines& lines, const Study& study) {
  const std::size_t before = lines.size();
  Lines clean;
  for (const Side& side : study.sides) {
    std::optional<Stalls> worst;
    std::string subject;
    std::size_t count = 0;
    for (const Case& group : side.cases) {
      const auto stalls = stalls_of(group);
      if (!stalls) continue;
      ++count;
      if (worst && stalls->lost_share <= worst->lost_share) continue;
      worst = stalls;
      subject = named(side, group);
    }
    if (count > 1) subject = fmt::format("Of {} cases that stall, the worst, {},", count, subject);
    if (worst) {
      lines.push_back(describe_stalls(subject, *worst));
    } else if (fastest_case(side) != nullptr) {
      clean.push_back(side.name);
    }
  }
  if (lines.size() > before && !clean.empty()) {
    lines.push_back(fmt::format("No such stalls were found on {}.", listed(clean, 10)));
  }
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
      if (const auto& sweep = group.first().collectives) {
        lines.push_back(named(side, group) + ": " + describe_collectives(*sweep));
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

std::string describe_verdicts(const RatioSummary& ratios) {
  Lines items;
  for (std::size_t i = 0; i < kVerdictNames.size(); ++i) {
    if (ratios.verdicts[i] == 0) continue;
    if (ratios.verdicts[i] == ratios.count) return std::string(kVerdictNames[i]);
    items.push_back(fmt::format("{} in {}", kVerdictNames[i], ratios.verdicts[i]));
  }
  return join(items, ", ");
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
  for (const Comparison& comparison : study.comparisons) lines.push_back(verdict_on(comparison));
  add_other_differences(lines, study);
  if (!study.comparisons.empty()) add_highest_rate(lines, study);
  if (study.sides.size() == 1) add_toggles(lines, study.sides.front());
  add_stalls(lines, study);
  add_costs(lines, study);
  add_gaps_in_the_data(lines, study);
  std::erase(lines, "");
  return {lines, Tone::conclusion};
}

}  // namespace ddpbench
