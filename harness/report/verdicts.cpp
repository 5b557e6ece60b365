#include "report/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/rank_tables.hpp"
#include "report/study.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Lines = std::vector<std::string>;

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

std::string where_time_goes(const Case& group) {
  if (!has_whole_ledger(group) || group.step_ms.value_or(0) <= 0) return "";
  const double step_ms = group.step_ms.value_or(0);
  Lines parts;
  for (const auto& [part, ms] : largest_parts(group.ledger_ms, step_ms / 20)) {
    parts.push_back(fmt::format("{} ({})", part_title(part), percent(ms / step_ms)));
  }
  return fmt::format(" Its step of {} goes mostly to {}.", quantity(step_ms, "ms"), listed(parts));
}

bool holds_only_collectives(const Side& side) {
  return std::all_of(side.cases.begin(), side.cases.end(),
                     [](const Case& group) { return group.first().collectives; });
}

}  // namespace

std::string named(const Side& side, const Case& group) {
  return side.cases.size() == 1 ? side.name : fmt::format("{} ({})", side.name, group.name);
}

std::string describe_verdicts(const RatioSummary& ratios) {
  Lines items;
  for (std::size_t i = 0; i < kVerdictNames.size(); ++i) {
    if (ratios.verdicts[i] == 0) continue;
    if (ratios.verdicts[i] == ratios.count) return std::string(kVerdictNames[i]);
    items.push_back(fmt::format("{} in {}", kVerdictNames[i], ratios.verdicts[i]));
  }
  return join(items, ", ");
}

std::string verdict_on(const Comparison& comparison) {
  const RatioSummary& ratios = comparison.ratios;
  const std::string& other = comparison.other->name;
  const std::string& baseline = comparison.baseline->name;
  if (holds_only_collectives(*comparison.other) && holds_only_collectives(*comparison.baseline))
    return "";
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
      fmt::format("(the geometric mean of {} cases, from {} to {})", ratios.count,
                  times(ratios.lowest), times(ratios.highest));
  for (const Verdict verdict : {Verdict::faster, Verdict::slower}) {
    if (ratios.with(verdict) != ratios.count) continue;
    return fmt::format("{} is {} than {} in every case, at {} its rate {}.{}", other,
                       name_of(verdict), baseline, times(ratios.typical), figures, why(comparison));
  }
  const bool unsure =
      ratios.with(Verdict::single_run) + ratios.with(Verdict::too_few_repeats) == ratios.count;
  return fmt::format("{} ran at {} the rate of {} {}: {}{}.{}", other, times(ratios.typical),
                     baseline, figures, describe_verdicts(ratios), unsure ? ", so not certain" : "",
                     why(comparison));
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

}  // namespace ddpbench
