#include "report/compare/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/findings/run_facts.hpp"
#include "report/compare/models.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/compare/report.hpp"
#include "report/document/wording.hpp"
#include "report/probes/hardware_text.hpp"
#include "report/probes/probe_conclusions.hpp"
#include "report/run/rank_tables.hpp"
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

/// Of the pairs whose ratio and gap point the same way as the typical ratio, the closest to it.
const Pair* pair_to_explain(const DataSlice& slice) {
  const bool faster = slice.ratios.typical > 1;
  const Pair* best = nullptr;
  double least = 0;
  for (const Pair* pair : slice.pairs) {
    if (!pair->ratio || !pair->gap || pair->gap->unattributed_ms) continue;
    const double ratio = pair->ratio->value;
    if (pair->ratio->verdict == Verdict::no_clear_difference || (ratio > 1) != faster ||
        (pair->gap->total_ms < 0) != faster)
      continue;
    const double distance = std::abs(std::log(ratio / slice.ratios.typical));
    if (best != nullptr && distance >= least) continue;
    best = pair;
    least = distance;
  }
  return best;
}

/// The parts that make one pair's gap. A mean of times would follow the slowest cases, and could
/// contradict the mean of the ratios.
std::string why(const DataSlice& slice) {
  const Pair* pair = pair_to_explain(slice);
  if (pair == nullptr) return "";
  const Gap gap = pair->gap.value_or(Gap{});
  const auto more_or_less = [](double ms) {
    return quantity(std::abs(ms), "ms") + (ms < 0 ? " less" : " more");
  };
  Lines parts;
  for (const auto& [part, ms] : largest_parts(gap.parts_ms, std::abs(gap.total_ms) / 10))
    parts.push_back(more_or_less(ms) + " in " + part_title(part));
  if (parts.empty()) return "";
  const std::string subject = slice.pairs.size() == 1
                                  ? "It"
                                  : fmt::format("With {} ({}), it", pair->other->name,
                                                times(pair->ratio.value_or(Ratio{}).value));
  return fmt::format(" {} takes {} per {}: {}.", subject, more_or_less(gap.total_ms),
                     gap.per_1000_samples ? "1,000 " + pair->other->unit() : "step", listed(parts));
}

std::string one_pair(const Comparison& comparison, const DataSlice& slice) {
  const Pair& pair = *slice.pairs.front();
  const Ratio ratio = pair.ratio.value_or(Ratio{});
  const std::string other = named(*comparison.other, *pair.other);
  const std::string baseline = named(*comparison.baseline, *pair.baseline);
  const std::string figures =
      fmt::format("{} against {}{}, a ratio of {}{}", number(pair.other->samples_per_s),
                  describe_rate(*pair.baseline), rank_counts(slice), times(ratio.value),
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

std::string many_pairs(const Comparison& comparison, const DataSlice& slice) {
  const RatioSummary& ratios = slice.ratios;
  const std::string& other = comparison.other->name;
  const std::string& baseline = comparison.baseline->name;
  const std::string figures =
      fmt::format("(the geometric mean of {} cases, from {} to {}){}", ratios.count,
                  times(ratios.lowest), times(ratios.highest), rank_counts(slice));
  for (const Verdict verdict : {Verdict::faster, Verdict::slower}) {
    if (ratios.with(verdict) != ratios.count) continue;
    return fmt::format("{} is {} than {} in every case, at {} its rate {}.", other,
                       name_of(verdict), baseline, times(ratios.typical), figures);
  }
  const bool unsure =
      ratios.with(Verdict::single_run) + ratios.with(Verdict::too_few_repeats) == ratios.count;
  return fmt::format("{} ran at {} the rate of {} {}: {}{}.", other, times(ratios.typical),
                     baseline, figures, describe_verdicts(ratios),
                     unsure ? ", so not certain" : "");
}

/// Each such run gets its own sentence: they are not alike, so their mean would describe none.
bool is_few_runs_of_a_log(const DataSlice& slice) {
  constexpr std::size_t kMostSentences = 4;
  return slice.pairs.size() > 1 && slice.pairs.size() <= kMostSentences &&
         std::ranges::all_of(slice.pairs,
                             [&](const Pair* pair) { return has_run_of_a_log(*pair); });
}

std::string why_no_ratio(const Comparison& comparison) {
  if (!comparison.pairs.empty()) return why_not_compared(comparison, comparison.pairs.front());
  const Case& first = *comparison.only_in_other.front();
  return fmt::format("no cases pair up. For example, {} {}", named(*comparison.other, first),
                     why_unpaired(comparison, first));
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

}  // namespace

std::string rank_counts(const DataSlice& slice) {
  const auto describe = [](const std::optional<int>& ranks) {
    return ranks ? counted(static_cast<std::size_t>(*ranks), "rank") : "an unknown number of ranks";
  };
  std::set<std::string> counts;
  for (const Pair* pair : slice.pairs) {
    const auto baseline = pair->baseline->summary().world_size;
    const auto other = pair->other->summary().world_size;
    if (baseline != other) counts.insert(describe(other) + " against " + describe(baseline));
  }
  return counts.empty() ? "" : ", with " + listed({counts.begin(), counts.end()});
}

bool has_run_of_a_log(const Pair& pair) {
  const auto is_run = [](const Case* group) {
    return group->first().imported && group->first().imported->run;
  };
  return is_run(pair.baseline) || is_run(pair.other);
}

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

std::vector<DataSlice> slices_of(const Comparison& comparison) {
  std::vector<const Pair*> pairs;
  pairs.reserve(comparison.pairs.size());
  for (const Pair& pair : comparison.pairs) pairs.push_back(&pair);
  return slices_of(pairs);
}

std::vector<DataSlice> slices_of(const std::vector<const Pair*>& pairs) {
  const bool images =
      std::ranges::all_of(pairs, [](const Pair* pair) { return pair->other->unit() == "images"; });
  const std::string files = images ? "image files" : "data files";
  std::vector<DataSlice> slices = {{files},
                                   {"no loader"},
                                   {files + " and the tuned engine"},
                                   {"no loader and the tuned engine"},
                                   {"unlike or unknown data"}};
  for (const Pair* each : pairs) {
    const Pair& pair = *each;
    if (!pair.ratio) continue;
    const auto baseline = pair.baseline->kind_of_data();
    const auto other = pair.other->kind_of_data();
    const bool synthetic = baseline == "synthetic";
    const bool alike = baseline && other && synthetic == (other == "synthetic");
    const bool tuned = is_tuned(pair.baseline->first()) && is_tuned(pair.other->first());
    DataSlice& slice = alike ? slices[(tuned ? 2 : 0) + (synthetic ? 1 : 0)] : slices.back();
    slice.synthetic = alike && synthetic;
    slice.tuned = alike && tuned;
    slice.pairs.push_back(&pair);
    slice.ratios.add(*pair.ratio);
  }
  std::erase_if(slices, [](const DataSlice& slice) { return slice.pairs.empty(); });
  if (slices.size() == 1) slices.front().data.clear();
  return slices;
}

std::vector<std::string> verdicts_on(const Comparison& comparison) {
  Lines lines = probe_verdicts(comparison);
  for (const Pair& pair : comparison.pairs) {
    const Result& baseline = pair.baseline->first();
    const Result& other = pair.other->first();
    if (!is_hardware_test(baseline) || !is_hardware_test(other)) continue;
    lines.push_back(fmt::format("Against {}, {} has {}. A sweep shows what that does to training.",
                                comparison.baseline->name, comparison.other->name,
                                describe_rate_ratios(baseline, other)));
  }
  if (comparison.ratios.count == 0 && lines.empty()) {
    return {fmt::format("{} has no ratio to {}: {}.", comparison.other->name,
                        comparison.baseline->name, why_no_ratio(comparison))};
  }
  for (const DataSlice& slice : slices_of(comparison)) {
    if (is_few_runs_of_a_log(slice)) {
      for (const Pair* pair : slice.pairs) lines.push_back(one_pair(comparison, {.pairs = {pair}}));
      continue;
    }
    lines.push_back(
        (slice.data.empty() ? "" : "With " + slice.data + ", ") +
        (slice.pairs.size() == 1 ? one_pair(comparison, slice) : many_pairs(comparison, slice)) +
        why(slice));
  }
  return lines;
}

namespace {

std::string summary_without_rate(const Side& side) {
  for (const Case& group : side.cases) {
    if (group.runs.empty()) continue;
    if (is_probe(group.first())) return "";
    if (group.first().epochs && !group.step_ms) return side.name + " only validated.";
    if (!group.first().summary) return "";
    if (group.samples_per_s) return side.name + " ran its ranks on one GPU, so no time is a cost.";
    return fmt::format("{} takes {} per step. Its rate is unknown: {}.{}", side.name,
                       quantity(group.step_ms, "ms"), why_no_rate(group), where_time_goes(group));
  }
  return fmt::format("{} has no complete run ({}).", side.name,
                     name_of(side.cases.front().first().status));
}

}  // namespace

std::vector<std::string> summary_of(const Side& side) {
  const std::vector<const Case*> fastest = fastest_of_each_model(side);
  if (fastest.empty()) return {summary_without_rate(side)};
  Lines lines;
  for (const Case* best : fastest) {
    const std::string rate = fmt::format(
        "{} ({}; {}, effective precision {})", describe_rate(*best), name_of(best->first().source),
        counted(best->runs.size(), "run"), best->first().precision_effective.value_or("unknown"));
    std::string text = fmt::format("{} had its highest rate{} with {}: {}.", side.name,
                                   fastest.size() > 1 ? " for this model" : "", best->name, rate);
    if (side.cases.size() == fastest.size()) {
      text = fmt::format("{} trains {}at {}.", side.name,
                         fastest.size() > 1 ? '"' + best->name + "\" " : "", rate);
    }
    lines.push_back(text + where_time_goes(*best));
  }
  return lines;
}

}  // namespace ddpbench
