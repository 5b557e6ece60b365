#include "report/compare/decision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/compare/cause_sentences.hpp"
#include "report/compare/conclusion.hpp"
#include "report/compare/cost_text.hpp"
#include "report/compare/first_runs.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/compare/reason_sentences.hpp"
#include "report/document/wording.hpp"
#include "report/probes/hardware_text.hpp"
#include "report/run/rank_tables.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kMostMatchupsInWords = 3;
constexpr std::size_t kMostSidesPartByPart = 4;
constexpr double kLeastRelation = 0.005;

void add_lines(Sentences& sentences, const Lines& more) {
  for (const std::string& line : more) {
    if (!line.empty()) sentences.items.push_back(line);
  }
}

/// "15% faster than", "2.90 times as fast as"
std::string relation(double ratio) {
  if (std::abs(ratio - 1) < kLeastRelation) return "about as fast as";
  if (ratio >= 2) return number(ratio) + " times as fast as";
  return percent(std::abs(ratio - 1)) + (ratio > 1 ? " faster than" : " slower than");
}

/// In the same terms as relation(): "+12% to +18%", or "2.80x to 3.00x".
std::string range_about(double ratio, double low, double high) {
  return ratio >= 2 ? times(low) + " to " + times(high) : change(low) + " to " + change(high);
}

bool is_clear(const Ratio& ratio) {
  return ratio.verdict == Verdict::faster || ratio.verdict == Verdict::slower;
}

std::string speed_sentence(const Matchup& matchup) {
  const Ratio& ratio = matchup.ratio;
  if (ratio.verdict == Verdict::no_clear_difference) {
    return fmt::format("{} and {} show no clear difference in speed.", matchup.name(),
                       matchup.baseline_name());
  }
  return fmt::format("{} {} {} {}{}.", matchup.name(), is_clear(ratio) ? "trains" : "ran",
                     relation(ratio.value), matchup.baseline_name(), rank_counts(matchup.main));
}

std::string certainty_sentence(const Matchup& matchup) {
  const Ratio& ratio = matchup.ratio;
  if (!ratio.ci95 || ratio.verdict == Verdict::too_few_repeats) {
    return fmt::format("The speed is not certain: a side has only {}, and a verdict needs 3.",
                       ratio.ci95 ? "2 runs" : "one run");
  }
  const std::string range = range_about(ratio.value, (*ratio.ci95)[0], (*ratio.ci95)[1]);
  return is_clear(ratio)
             ? fmt::format("The gap in speed is more than noise: the 95% interval is {}.", range)
             : fmt::format("The 95% interval for the speed of {} is {}.", matchup.name(), range);
}

/// What the ratio is a mean of.
std::string basis_sentence(const Matchup& matchup) {
  const DataSlice& slice = matchup.main;
  const RatioSummary& ratios = slice.ratios;
  if (ratios.count == 1) return "";
  const bool mixed = ratios.with(Verdict::faster) > 0 && ratios.with(Verdict::slower) > 0;
  const auto ratio_in = [](const Pair* pair) { return pair->ratio.value_or(Ratio{}).value; };
  const auto named = [&](const Pair* pair) {
    const double ratio = ratio_in(pair);
    return fmt::format("{} ({})", ratios.typical >= 2 ? times(ratio) : change(ratio),
                       pair->other->name);
  };
  const auto [lowest, highest] = std::ranges::minmax(slice.pairs, {}, ratio_in);
  return fmt::format(" The figure is the mean of {} cases, which range from {} to {}.{}",
                     ratios.count, named(lowest), named(highest),
                     mixed ? " So the winner depends on the settings." : "");
}

std::string contrary_sentence(const Matchup& matchup) {
  if (matchup.contrary == nullptr) return "";
  return fmt::format(
      "This verdict is for the fastest case ({}). The winner depends on the settings: in another "
      "case ({}), {} ran {} {}.",
      matchup.main.pairs.front()->other->name, matchup.contrary->other->name, matchup.name(),
      relation(matchup.contrary->ratio.value_or(Ratio{}).value), matchup.baseline_name());
}

/// Empty where the deciding case is itself the fastest on both sides.
std::string fastest_cases_sentence(const Matchup& matchup) {
  if (!matchup.fastest) return "";
  const auto& [baseline, other, ratio] = *matchup.fastest;
  const auto& pairs = matchup.main.pairs;
  if (pairs.size() == 1 && pairs[0]->baseline == baseline && pairs[0]->other == other) return "";
  const std::string cases = baseline->name == other->name
                                ? other->name
                                : fmt::format("{} on {}; {} on {}", other->name, matchup.name(),
                                              baseline->name, matchup.baseline_name());
  const bool doubtful =
      ratio.verdict == Verdict::no_clear_difference && std::abs(ratio.value - 1) >= kLeastRelation;
  return fmt::format("In each machine's fastest case ({}), {} ran {} {}: {} against {}{}.", cases,
                     matchup.name(), relation(ratio.value), matchup.baseline_name(),
                     number(other->samples_per_s), describe_rate(*baseline),
                     doubtful ? ". That difference may be noise" : "");
}

std::string without_loader_sentence(const Matchup& matchup) {
  if (!matchup.without_loader) return "";
  const double ratio = matchup.without_loader->ratios.typical;
  if (std::abs(std::log(ratio / matchup.ratio.value)) < 0.02) return "";
  return fmt::format("With no loader, {} ran {} {}.", matchup.name(), relation(ratio),
                     matchup.baseline_name());
}

/// What follows the verdict: how sure it is, and why.
Lines evidence_for(const Matchup& matchup) {
  Lines lines = {certainty_sentence(matchup) + basis_sentence(matchup)};
  for (const std::string& reason : reason_sentences(matchup)) lines.push_back(reason);
  if (lines.size() > 1) lines[1].insert(0, "Why: ");
  if (const std::string bare = without_loader_sentence(matchup); !bare.empty())
    lines.back() += " " + bare;
  lines.insert(lines.begin() + 1, contrary_sentence(matchup));
  lines.push_back(fastest_cases_sentence(matchup));
  return lines;
}

/// One paragraph, for one of several machines or models.
std::string answer_in_brief(const Matchup& matchup) {
  const Ratio& ratio = matchup.ratio;
  std::string text = speed_sentence(matchup);
  text.pop_back();
  text += ratio.ci95 && ratio.verdict != Verdict::too_few_repeats
              ? fmt::format(" (95% interval {}).",
                            range_about(ratio.value, (*ratio.ci95)[0], (*ratio.ci95)[1]))
              : " (not certain: a verdict needs 3 runs on each side).";
  if (matchup.contrary != nullptr || (matchup.main.ratios.with(Verdict::faster) > 0 &&
                                      matchup.main.ratios.with(Verdict::slower) > 0))
    text += " The winner depends on the settings.";
  const Lines reasons = reason_sentences(matchup);
  return reasons.empty() ? text : text + " " + reasons.front();
}

/// Empty unless a machine's fastest case beats that of the one that leads on average.
std::string highest_rate_sentence(const Contest& contest, const std::string& leader) {
  constexpr double kLeastLead = 1.02;
  const auto& all = contest.trainings;
  const auto led = std::ranges::find(all, leader, [](const auto& each) { return each.side->name; });
  if (led == all.end()) return "";
  const PlannedTraining& best =
      *std::ranges::min_element(all, {}, [](const auto& each) { return each.figures.hours; });
  if (led->figures.hours < kLeastLead * best.figures.hours) return "";
  return fmt::format("But in each machine's fastest case, {} ran {} {}: {} against {}.",
                     best.side->name, relation(led->figures.hours / best.figures.hours), leader,
                     number(best.group->samples_per_s), describe_rate(*led->group));
}

struct Standing {
  std::string name;
  bool alone = true;  ///< False if the runs cannot tell it from the second.
  std::string second;

  bool operator==(const Standing& other) const {
    return name == other.name && alone == other.alone;
  }
};

Standing leader_of(const Contest& contest) {
  const Matchup& top = contest.matchups.front();
  const bool close_to_baseline = top.ratio.verdict == Verdict::no_clear_difference;
  if (top.ratio.value <= 1) return {top.baseline_name(), !close_to_baseline, top.name()};
  if (contest.matchups.size() == 1 || contest.matchups[1].ratio.value <= 1)
    return {top.name(), !close_to_baseline, top.baseline_name()};
  const Matchup& next = contest.matchups[1];
  const bool close =
      top.ratio.ci95 && next.ratio.ci95 && (*top.ratio.ci95)[0] <= (*next.ratio.ci95)[1];
  return {top.name(), !close, next.name()};
}

std::string headline_of_several(const Report& report, const std::vector<Contest>& contests) {
  const Standing leader = leader_of(contests.front());
  bool certain = true;
  for (const Contest& contest : contests) {
    if (leader_of(contest) != leader || (contests.size() > 1 && !leader.alone))
      return "No machine is clearly the fastest on every model.";
    for (const Matchup& matchup : contest.matchups)
      certain = certain && matchup.ratio.ci95 && matchup.ratio.verdict != Verdict::too_few_repeats;
  }
  if (!leader.alone) {
    return fmt::format("{} and {} are the fastest, with no clear difference between them.",
                       leader.name, leader.second);
  }
  const std::string models =
      contests.size() == 1 ? "" : fmt::format(" on each of the {} models", contests.size());
  return fmt::format("{} {} {}{}.", leader.name, certain ? "is" : "ran",
                     report.sides.size() == 2 ? "faster than " + leader.second
                     : certain                ? std::string("the fastest")
                                              : std::string("fastest"),
                     models);
}

Lines answer_on_several(const Report& report, const std::vector<Contest>& contests) {
  Lines lines = {headline_of_several(report, contests)};
  for (const Contest& contest : contests) {
    const std::string model = contest.model.empty() ? "" : contest.model + ": ";
    if (const std::string cheapest = cheapest_sentence(report, contest); !cheapest.empty())
      lines.push_back(model + cheapest);
    const auto& all = contest.matchups;
    for (const Matchup& matchup : all) {
      if (all.size() <= kMostMatchupsInWords || &matchup == &all.front() || &matchup == &all.back())
        lines.push_back(model + answer_in_brief(matchup));
    }
    const std::string highest = highest_rate_sentence(contest, leader_of(contest).name);
    if (!highest.empty()) lines.push_back(model + highest);
  }
  return lines;
}

std::string ceiling_sentence(const std::vector<Contest>& contests) {
  for (const Contest& contest : contests) {
    Lines rates;
    bool synthetic = false;
    for (const Matchup& matchup : contest.matchups) {
      if (!matchup.ceiling) continue;
      synthetic = matchup.ceiling->synthetic;
      const Pair& best = *std::ranges::max(
          matchup.ceiling->pairs, {}, [](const Pair* pair) { return pair->other->samples_per_s; });
      if (rates.empty())
        rates.push_back(describe_rate(*best.baseline) + " on " + matchup.baseline_name());
      rates.push_back(number(best.other->samples_per_s) + " on " + matchup.name());
    }
    if (rates.empty()) continue;
    return fmt::format("The ceiling{}, with {}ddpbench's own kernels in place of PyTorch's, is {}.",
                       contest.model.empty() ? "" : " for " + contest.model,
                       synthetic ? "no loader and " : "", listed(rates, 4));
  }
  return "";
}

/// " (resnet50, batch 128, 8 ranks)": what all the deciding cases have in common.
std::string shared_setup(const std::vector<Contest>& contests) {
  Settings common =
      only(contests.front().matchups.front().main.pairs.front()->baseline->configuration,
           {"workload", "precision", "batch_size", "world_size"});
  for (const Contest& contest : contests) {
    for (const Matchup& matchup : contest.matchups) {
      for (const Pair* pair : matchup.main.pairs) {
        for (const Case* group : {pair->baseline, pair->other}) {
          for (const std::string& key : differing_keys(common, group->configuration))
            common.erase(key);
        }
      }
    }
  }
  return common.empty() ? "" : " (" + describe_settings(common) + ")";
}

std::string speeds_caption(const Report& report, const std::vector<Contest>& contests) {
  const auto all = [&](bool DataSlice::*holds) {
    return std::ranges::all_of(contests, [&](const Contest& contest) {
      return std::ranges::all_of(contest.matchups,
                                 [&](const Matchup& matchup) { return matchup.main.*holds; });
    });
  };
  return fmt::format("Training speed{} against {}{}{}. Longer is faster.", shared_setup(contests),
                     report.sides.front().name,
                     all(&DataSlice::synthetic) ? ", with no loader" : "",
                     all(&DataSlice::tuned) ? ", on ddpbench's own kernels" : "");
}

Bars speed_bars(const Report& report, const std::vector<Contest>& contests) {
  Bars bars{speeds_caption(report, contests)};
  for (const Contest& contest : contests) {
    const Case* baseline = contest.matchups.front().main.pairs.front()->baseline;
    const bool one_case = std::ranges::all_of(contest.matchups, [&](const Matchup& matchup) {
      return matchup.main.pairs.size() == 1 && matchup.main.pairs.front()->baseline == baseline;
    });
    const auto add = [&](const Side* side, const Case* group, double ratio) {
      const std::string rate =
          group->tokens_per_s ? quantity(group->tokens_per_s, "tokens/s") : describe_rate(*group);
      bars.items.push_back({contest.model, side->name, ratio,
                            times(ratio) + (one_case ? ", " + rate : ""),
                            static_cast<std::size_t>(side - report.sides.data())});
    };
    add(&report.sides.front(), baseline, 1);
    for (const Matchup& matchup : contest.matchups)
      add(matchup.comparison->other, matchup.main.pairs.front()->other, matchup.ratio.value);
  }
  return bars;
}

/// Takes the bars of two machines. Their costs rest on the fastest cases, so the chart shows those
/// beside a mean.
void add_fastest_cases(Bars& bars, const Matchup& matchup) {
  if (!matchup.fastest || matchup.main.pairs.size() == 1) return;
  Bar baseline = bars.items.at(0);
  Bar other = bars.items.at(1);
  for (Bar& bar : bars.items)
    bar.group = fmt::format("Mean of {} cases", matchup.main.pairs.size());
  baseline.group = other.group = "Each machine's fastest case";
  other.value = matchup.fastest->ratio.value;
  other.note = times(other.value);
  bars.items.insert(bars.items.end(), {baseline, other});
}

/// A case that one machine could not run, as for lack of memory, may matter more than any ratio.
Lines uncompared_cases(const Report& report) {
  Lines lines;
  for (const Comparison& comparison : report.comparisons) {
    if (comparison.ratios.count == 0) continue;
    std::size_t count = comparison.only_in_baseline.size() + comparison.only_in_other.size();
    std::string example;
    for (const Pair& pair : comparison.pairs) {
      if (pair.main_ratio() || (pair.baseline->runs.empty() && pair.other->runs.empty())) continue;
      ++count;
      example =
          fmt::format(", such as {} ({})", pair.other->name, why_not_compared(comparison, pair));
    }
    if (count == 0) continue;
    lines.push_back(fmt::format("The verdict on {} leaves out {} that only one side measured{}.",
                                comparison.other->name, counted(count, "case"), example));
  }
  return lines;
}

/// As after `compare a100 results`, where that folder holds every machine.
Lines sides_of_several_gpus(const Report& report) {
  Lines lines;
  for (const Side& side : report.sides) {
    std::set<std::string> gpus;
    for (const Case& group : side.cases) {
      if (const auto gpu = gpu_of(group.first())) gpus.insert(*gpu);
    }
    if (gpus.size() < 2) continue;
    lines.push_back(fmt::format(
        "{} holds results from {}, and the verdict mixes them. Give each machine as an argument of "
        "its own.",
        side.name, listed({gpus.begin(), gpus.end()})));
  }
  return lines;
}

}  // namespace

std::vector<std::string> Decision::all_sentences() const {
  Sentences all = answer;
  add_lines(all, doubts.items);
  add_lines(all, remarks.items);
  return all.items;
}

Decision decision_of(const Report& report, const std::vector<Contest>& contests) {
  Decision decision{.speeds = speed_bars(report, contests)};
  if (report.gate && !report.gate->passed()) decision.answer.tone = Tone::failure;
  add_lines(decision.answer, opening_sentences(report));
  const Contest& first = contests.front();
  if (contests.size() == 1 && first.matchups.size() == 1) {
    const Matchup& matchup = first.matchups.front();
    const std::string buying = buying_sentence(report, first);
    if (!buying.empty()) decision.answer.stressed = decision.answer.items.size() + 1;
    add_lines(decision.answer, {speed_sentence(matchup), buying});
    add_lines(decision.answer, evidence_for(matchup));
    add_fastest_cases(decision.speeds, matchup);
  } else {
    add_lines(decision.answer, answer_on_several(report, contests));
  }
  for (const Comparison& comparison : report.comparisons) {
    add_lines(decision.answer,
              comparison.ratios.count == 0 ? verdicts_on(comparison) : probe_verdicts(comparison));
  }
  for (const Side& side : report.sides) {
    const Result* run = run_with_rates(side);
    if (run == nullptr || is_hardware_test(*run)) continue;
    for (const std::string& slow : slow_hardware_sentences(*run))
      decision.doubts.items.push_back(side.name + ": " + slow);
  }
  add_lines(decision.doubts, sides_of_several_gpus(report));
  add_lines(decision.doubts, idle_gpu_sentences(contests));
  add_lines(decision.doubts, uncompared_cases(report));
  add_lines(decision.doubts, doubting_sentences(report));
  add_lines(decision.remarks, {ceiling_sentence(contests), ceiling_doubt(report)});
  // Logs have no ledger, so their stalls are all that can be said of a cause.
  add_lines(first.matchups.front().reasons.empty() ? decision.answer : decision.remarks,
            cause_sentences(report));
  add_lines(decision.remarks, first_run_conclusions(report));
  return decision;
}

Table parts_table(const Report& report) {
  if (report.sides.size() > kMostSidesPartByPart) return {};
  std::vector<const Case*> cases;
  for (const Side& side : report.sides) {
    if (side.cases.size() != 1 || !side.cases[0].comparable() || !has_whole_ledger(side.cases[0]))
      return {};
    cases.push_back(side.cases.data());
    if (cases.back()->unit() != cases.front()->unit()) return {};
  }
  const bool per_step = std::ranges::all_of(cases, [&](const Case* group) {
    return group->summary().global_batch == cases.front()->summary().global_batch;
  });
  Table table{{text_column("ms per " + (per_step ? "step" : "1,000 " + cases.front()->unit()))}};
  for (const Side& side : report.sides) table.columns.push_back({side.name});
  if (cases.size() == 2) table.columns.push_back({"difference"});
  const auto add = [&](const std::string& title, const auto& read) {
    Lines cells = {title};
    std::vector<Figure> values;
    for (const Case* group : cases) {
      Figure ms = read(*group);
      if (ms && !per_step)
        *ms *= 1e6 / group->samples_per_s.value_or(1) / group->step_ms.value_or(1);
      cells.push_back(fixed(values.emplace_back(ms), 1));
    }
    if (std::ranges::max(values).value_or(0) < 0.05) return;
    if (cases.size() == 2) {
      const double more = values[1].value_or(0) - values[0].value_or(0);
      cells.push_back((more >= 0.05 ? "+" : "") + fixed(more, 1));
    }
    table.add(std::move(cells));
  };
  for (std::size_t i = 0; i < kPartCount; ++i)
    add(part_title(i), [&](const Case& group) { return group.ledger_ms.ms[i]; });
  add("in all", [](const Case& group) { return group.step_ms; });
  return table;
}

}  // namespace ddpbench
