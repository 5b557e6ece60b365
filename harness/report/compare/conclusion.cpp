#include "report/compare/conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/effects.hpp"
#include "analysis/compare/efficiency.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/compare/cause_sentences.hpp"
#include "report/compare/first_runs.hpp"
#include "report/compare/models.hpp"
#include "report/compare/pooling_sentences.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/compare/verdicts.hpp"
#include "report/document/wording.hpp"
#include "report/probes/probe_conclusions.hpp"
#include "report/run/engine_text.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostVerdicts = 3;
constexpr std::size_t kMostNotes = 3;

using Lines = std::vector<std::string>;

void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

/// Those that have a ratio, the highest first: on image files, where those were measured.
std::vector<const Comparison*> ranked_comparisons(const Report& report) {
  std::vector<const Comparison*> ranked;
  for (const Comparison& comparison : report.comparisons) {
    if (comparison.ratios.count > 0) ranked.push_back(&comparison);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const Comparison* a, const Comparison* b) {
    return slices_of(*a).front().ratios.typical > slices_of(*b).front().ratios.typical;
  });
  return ranked;
}

void add_highest_rate(Lines& lines, const Report& report) {
  const Side* leader = nullptr;
  const Case* best = nullptr;
  std::size_t cases = 0;
  for (const Side& side : report.sides) {
    const std::vector<const Case*> fastest = fastest_of_each_model(side);
    if (fastest.size() > 1) return;
    cases += side.cases.size();
    if (fastest.empty() || (best != nullptr && !has_higher_rate(*fastest[0], *best))) continue;
    leader = &side;
    best = fastest[0];
  }
  if (best == nullptr || cases <= 2 || RateLabels(report.sides).mixed()) return;
  lines.push_back(
      fmt::format("The highest rate is {}, on {}.", describe_rate(*best), named(*leader, *best)));
}

/// A tuned case tends to have the highest rate, which a PyTorch job will not reach.
void add_tuned_note(Lines& lines, const Report& report) {
  bool tuned = false;
  Lines stock_rates;
  for (const Side& side : report.sides) {
    const Case* fastest = fastest_case(side);
    Figure stock;
    for (const Case& group : side.cases) {
      if (!group.comparable()) continue;
      tuned = tuned || is_tuned(group.first());
      if (is_tuned(group.first()) || group.unit() != fastest->unit()) continue;
      stock = std::max(stock, group.samples_per_s);
    }
    if (stock && is_tuned(fastest->first())) {
      stock_rates.push_back(
          fmt::format("{} on {}", quantity(stock, fastest->unit() + "/s"), side.name));
    }
  }
  if (tuned) lines.emplace_back(kTunedNote);
  if (stock_rates.empty()) return;
  lines.push_back("Without it, the highest rate is " + listed(stock_rates, 10) + ".");
}

/// Fastest first. Of many machines only the two ends are spelt out; ranking_table has them all.
void add_verdicts(Lines& lines, const Report& report) {
  const std::vector<const Comparison*> ranked = ranked_comparisons(report);
  const bool many = ranked.size() > kMostVerdicts;
  for (const Comparison* comparison : ranked) {
    if (!many || comparison == ranked.front() || comparison == ranked.back())
      append(lines, verdicts_on(*comparison));
  }
  for (const Comparison& comparison : report.comparisons) {
    if (comparison.ratios.count == 0) append(lines, verdicts_on(comparison));
  }
}

/// The fastest of PyTorch's cases that loads its images, as an epoch must; failing that, the
/// fastest.
const Case* case_to_price(const Side& side) {
  const Case* best = nullptr;
  const auto merit = [](const Case& group) {
    return std::tuple{!is_tuned(group.first()), !group.has_caveat("synthetic_data"),
                      group.samples_per_s};
  };
  for (const Case& group : side.cases) {
    if (cost_per_epoch(group, side.price_per_hour) &&
        (best == nullptr || merit(group) > merit(*best)))
      best = &group;
  }
  return best;
}

/// The side's name, and what the cost rests on.
std::string describe_priced(const Side& side, const Case& group) {
  Lines details;
  const std::string workload = describe_settings(only(group.configuration, {"workload"}));
  const bool has_name = side.cases.size() > 1;
  if (!workload.empty() && !(has_name && group.name.starts_with(workload)))
    details.push_back(workload);
  if (has_name) details.push_back(group.name);
  if (group.kind_of_data() == "synthetic")
    details.emplace_back("a lower bound, as it ran with no loader");
  return details.empty() ? side.name : fmt::format("{} ({})", side.name, join(details, "; "));
}

void add_costs(Lines& lines, const Report& report) {
  std::multimap<Figure, std::string> costs;
  for (const Side& side : report.sides) {
    if (const Case* best = case_to_price(side)) {
      const Figure cost = cost_per_epoch(*best, side.price_per_hour);
      costs.emplace(cost, fmt::format("{} on {}", number(cost), describe_priced(side, *best)));
    } else if (side.price_per_hour && side.cases.front().unit() != "images") {
      lines.push_back(side.name + " has no cost per epoch: it does not train on images.");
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
                                describe_toggle(effect), describe_verdicts(effect.ratios)));
  }
  Lines items;
  for (const auto& entry : by_size) items.push_back(entry.second);
  items.resize(std::min<std::size_t>(4, items.size()));
  if (!items.empty()) lines.push_back("The rate typically changes by " + join(items, "; ") + ".");
}

/// It comes before the ratio, which would otherwise read as that of the machines.
void add_different_models(Lines& lines, const Report& report) {
  std::set<std::string> models;
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      for (const Difference& each : pair.differences) {
        if (each.what == "workload" && pair.ratio)
          models.insert(each.other + " against " + each.baseline);
      }
    }
  }
  if (models.empty()) return;
  lines.push_back(fmt::format("The models differ ({}), so the ratio does not compare the machines.",
                              listed({models.begin(), models.end()}, 3)));
}

void add_other_differences(Lines& lines, const Report& report) {
  std::set<std::string> names;
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      for (const Difference& difference : pair.differences) {
        const bool of_source = difference.what == "ddpbench_source version";
        if (difference.certain()) names.insert(of_source ? "ddpbench's own code" : difference.what);
      }
    }
  }
  if (names.empty()) return;
  lines.push_back(fmt::format("The runs also differ in {}, which can change the rate.",
                              listed({names.begin(), names.end()}, 12)));
  if (names.contains("sync_bn")) lines.emplace_back(kSyncBnNote);
}

void add_gaps_in_the_data(Lines& lines, const Report& report) {
  std::size_t unfinished = 0;
  std::set<std::string> voiding;
  const bool judges_pairs = !host_pairs_of(report).pairs.empty();
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      unfinished += group.unfinished.size();
      for (const char* caveat : {"cpu", "shared_gpu", "injected", "timed_workload", "diverged"}) {
        if (group.has_caveat(caveat)) voiding.insert(caveat);
      }
      if (!group.runs.empty() && group.first().source == Source::predicted)
        voiding.insert("predicted");
      if (group.has_caveat("stopped_early")) {
        lines.push_back(named(side, group) +
                        " was stopped by Ctrl-C or a time limit, and counts up to there.");
      }
      if (judges_pairs && group.first().machine.hosts.size() == 2) continue;
      for (const std::string& line : probe_conclusions(group.first())) {
        lines.push_back(report.stored.size() > 1 ? named(side, group) + ": " + line : line);
      }
    }
  }
  if (!voiding.empty()) {
    lines.push_back(
        fmt::format("Some figures are not those of real training on GPUs ({}): see the caveats.",
                    join({voiding.begin(), voiding.end()}, ", ")));
  }
  if (unfinished > 0 && report.stored.size() > 1) {
    lines.push_back(counted(unfinished, "run") +
                    " did not complete, and no rate or ratio includes such runs.");
  }
}

void add_notes(Lines& lines, const Report& report) {
  for (std::size_t i = 0; i < std::min(kMostNotes, report.notes.size()); ++i) {
    const std::string& note = report.notes[i];
    lines.push_back("The input is incomplete. " + note + (note.ends_with('.') ? "" : "."));
  }
  if (report.notes.size() > kMostNotes)
    lines.push_back("The caveats name " + counted(report.notes.size() - kMostNotes, "more gap") +
                    ".");
}

std::string describe_gate(const Gate& gate) {
  const std::string limit =
      fmt::format("The limit on slowdown is {:g}%", gate.max_slowdown_percent);
  const std::string cases = counted(gate.checked, "case");
  if (gate.checked == 0)
    return fmt::format("Failed: the rate was not checked in any case. {}.", limit);
  if (gate.passed()) return fmt::format("Passed: {} checked. {}.", cases, limit);
  if (gate.misses.empty()) {
    return fmt::format("Undecided: the runs are too few or too noisy in {} of {}. {}.",
                       gate.undecided.size(), cases, limit);
  }
  const std::size_t more = gate.misses.size() - 1;
  const std::string& first = gate.misses.front();
  return fmt::format("Failed: {}{} {}{}.", first, first.ends_with('.') ? "" : ".", limit,
                     more == 0 ? "" : ", and " + counted(more, "more check") + " failed");
}

}  // namespace

Table ranking_table(const Report& report) {
  const std::vector<const Comparison*> ranked = ranked_comparisons(report);
  if (ranked.size() <= kMostVerdicts) return {};
  Table table{{text_column("machine"),
               {"typical ratio"},
               {"lowest"},
               {"highest"},
               {"cases"},
               text_column("against " + report.sides.front().name)}};
  for (const Comparison* comparison : ranked) {
    for (const DataSlice& slice : slices_of(*comparison)) {
      const RatioSummary& ratios = slice.ratios;
      table.add({comparison->other->name + (slice.data.empty() ? "" : ", with " + slice.data),
                 times(ratios.typical), times(ratios.lowest), times(ratios.highest),
                 std::to_string(ratios.count), describe_verdicts(ratios)});
    }
  }
  return table;
}

std::vector<std::string> opening_sentences(const Report& report) {
  Lines lines;
  if (report.gate) lines.push_back(describe_gate(*report.gate));
  append(lines, pooling_sentences(report));
  add_different_models(lines, report);
  return lines;
}

std::string ceiling_doubt(const Report& report) {
  std::vector<const Result*> runs;
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      if (group.comparable()) runs.push_back(&group.first());
    }
  }
  return describe_ceiling_doubt(runs);
}

std::vector<std::string> doubting_sentences(const Report& report) {
  Lines lines;
  add_other_differences(lines, report);
  append(lines, model_doubts(report.sides));
  add_gaps_in_the_data(lines, report);
  add_notes(lines, report);
  return lines;
}

Sentences conclusion_of(const Report& report) {
  Lines lines;
  if (report.gate) lines.push_back(describe_gate(*report.gate));
  if (report.comparisons.empty()) {
    for (const Side& side : report.sides) append(lines, summary_of(side));
  }
  append(lines, describe_host_pairs(host_pairs_of(report)));
  append(lines, pooling_sentences(report));
  add_different_models(lines, report);
  add_verdicts(lines, report);
  add_other_differences(lines, report);
  if (!report.comparisons.empty()) add_highest_rate(lines, report);
  add_tuned_note(lines, report);
  lines.push_back(ceiling_doubt(report));
  if (report.sides.size() == 1) add_toggles(lines, report.sides.front());
  append(lines, cause_sentences(report));
  append(lines, first_run_conclusions(report));
  add_costs(lines, report);
  append(lines, model_doubts(report.sides));
  add_gaps_in_the_data(lines, report);
  add_notes(lines, report);
  std::erase(lines, "");
  return {lines, report.gate && !report.gate->passed() ? Tone::failure : Tone::conclusion};
}

}  // namespace ddpbench
