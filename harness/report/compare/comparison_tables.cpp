#include "report/compare/comparison_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/compare/conditions.hpp"
#include "analysis/compare/effects.hpp"
#include "analysis/compare/efficiency.hpp"
#include "report/compare/case_tables.hpp"
#include "report/compare/verdicts.hpp"
#include "report/run/machine_text.hpp"
#include "report/run/rank_tables.hpp"

#include "report/compare/rate_labels.hpp"
#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMachinesPerTable = 4;

using Cells = std::vector<std::string>;

/// Starts with the columns that say where a row belongs.
Table by_machine(const std::string& second, const std::vector<Column>& rest) {
  Table table{{text_column("machine"), text_column(second)}, {}, true};
  table.columns.insert(table.columns.end(), rest.begin(), rest.end());
  return table;
}

std::string with_sign(const Figure& ms) { return (ms >= 0.05 ? "+" : "") + fixed(ms, 1); }

/// The parts that make a twentieth of some gap's largest part.
std::set<std::size_t> notable_parts(const Report& report) {
  std::set<std::size_t> parts;
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      const Ledger gap = pair.gap.value_or(Gap{}).parts_ms;
      double largest = 0;
      for (const Figure& ms : gap.ms) largest = std::max(largest, std::abs(ms.value_or(0)));
      for (std::size_t i = 0; i < kPartCount; ++i) {
        if (std::abs(gap.ms[i].value_or(0)) > largest / 20) parts.insert(i);
      }
    }
  }
  return parts;
}

/// The inventory of a side, from a complete run on each kind of hardware and software that it has.
Facts inventory_of(const Side& side) {
  std::vector<const Result*> kinds;
  for (const Case& group : side.cases) {
    const Result& run = group.first();
    const auto alike = [&](const Result* seen) { return same_hardware_and_software(*seen, run); };
    if (!group.runs.empty() && std::none_of(kinds.begin(), kinds.end(), alike))
      kinds.push_back(&run);
  }
  if (kinds.empty()) kinds.push_back(&side.cases.front().first());
  Facts facts = machine_summary(kinds);
  std::set<std::string> hosts;
  for (const Case& group : side.cases) {
    for (const Result* run : group.runs) {
      for (const HostInfo& host : run->machine.hosts) hosts.insert(host.name);
    }
  }
  for (auto& [name, value] : facts.items) {
    if (name == "Hosts" && hosts.size() > kinds.front()->machine.hosts.size())
      value = fmt::format("{} per run, {} in all", value, hosts.size());
  }
  return facts;
}

/// Each property, with its value on every side.
std::vector<std::pair<std::string, Cells>> properties_of(const Report& report) {
  std::vector<std::pair<std::string, Cells>> rows;
  for (std::size_t i = 0; i < report.sides.size(); ++i) {
    for (const auto& fact : inventory_of(report.sides[i]).items) {
      if (fact.second == kUnknown) continue;
      auto row = std::find_if(rows.begin(), rows.end(),
                              [&](const auto& entry) { return entry.first == fact.first; });
      if (row == rows.end())
        row = rows.insert(row, {fact.first, Cells(report.sides.size(), kUnknown)});
      row->second[i] = fact.second;
    }
  }
  return rows;
}

}  // namespace

Sentences difference_sentences(const Report& report) {
  std::map<Difference, Cells> places;
  bool imported = false;
  for (const Comparison& comparison : report.comparisons) {
    std::map<Difference, std::size_t> counts;
    std::size_t measured = 0;
    for (const Pair& pair : comparison.pairs) {
      if (pair.baseline->runs.empty() || pair.other->runs.empty()) continue;
      ++measured;
      for (const Difference& difference : pair.differences) ++counts[difference];
      imported = imported || pair.baseline->first().source == Source::imported ||
                 pair.other->first().source == Source::imported;
    }
    for (const auto& [difference, count] : counts) {
      places[difference].push_back(comparison.other->name +
                                   (count == measured ? "" : " (" + counted(count, "case") + ")"));
    }
  }
  Sentences sentences{.tone = Tone::warning};
  for (const auto& [difference, sides] : places) {
    sentences.items.push_back(fmt::format("The {} {}: {} on {}, {} on {}.", difference.what,
                                          difference.certain() ? "differs" : "may differ",
                                          difference.baseline, report.sides.front().name,
                                          difference.other, listed(sides, 10)));
  }
  if (imported) {
    sentences.items.emplace_back(
        "A log or a trace does not state all of its settings: the model, precision, data and "
        "software may "
        "differ too.");
  }
  return sentences;
}

Table ratio_table(const Report& report) {
  const RateLabels rates(report.sides);
  Table table = by_machine("case", {{"baseline " + rates.title()},
                                    {rates.title()},
                                    {"ratio"},
                                    {"95% interval"},
                                    text_column("verdict")});
  for (const Comparison& comparison : report.comparisons) {
    const auto add = [&](const Case* baseline, const Case* other, const std::optional<Ratio>& ratio,
                         const std::string& verdict) {
      table.add({comparison.other->name, (other ? other : baseline)->name,
                 baseline ? rates.cell(*baseline) : kUnknown, other ? rates.cell(*other) : kUnknown,
                 ratio ? times(ratio->value) : kUnknown, ratio ? span_of(ratio->ci95) : kUnknown,
                 verdict});
    };
    for (const Pair& pair : comparison.pairs) {
      if (pair.probe) continue;
      add(pair.baseline, pair.other, pair.ratio,
          pair.ratio ? std::string(name_of(pair.ratio->verdict))
                     : "not compared: " + why_not_compared(comparison, pair));
    }
    for (const Case* group : comparison.only_in_baseline)
      add(group, nullptr, {}, "no partner on this machine");
    for (const Case* group : comparison.only_in_other)
      add(nullptr, group, {}, "no partner in the baseline");
  }
  return table;
}

Table gap_table(const Report& report) {
  const std::set<std::size_t> parts = notable_parts(report);
  Table table = by_machine("case", {text_column("ms per"), {"total"}});
  for (const std::size_t part : parts) table.columns.push_back({part_title(part)});
  table.columns.insert(table.columns.end(), {{"the rest"}, {"not in the log"}});
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      if (!pair.gap) continue;
      const Gap& gap = *pair.gap;
      Cells cells = {comparison.other->name, pair.other->name,
                     gap.per_1000_samples ? "1,000 " + pair.other->unit() : "step",
                     with_sign(gap.total_ms)};
      Figure rest;
      for (std::size_t i = 0; i < kPartCount; ++i) {
        const Figure& ms = gap.parts_ms.ms[i];
        if (parts.contains(i)) {
          cells.push_back(with_sign(ms));
        } else if (ms) {
          rest = rest.value_or(0) + *ms;
        }
      }
      cells.insert(cells.end(), {with_sign(rest), with_sign(gap.unattributed_ms)});
      table.add(cells);
    }
  }
  return table;
}

Table toggle_table(const Report& report) {
  Table table = by_machine(
      "change", {{"pairs"}, {"typical effect"}, {"lowest"}, {"highest"}, text_column("verdict")});
  for (const Side& side : report.sides) {
    for (const ToggleEffect& effect : toggle_effects(side)) {
      const RatioSummary& ratios = effect.ratios;
      table.add({machine_cell(report.sides, side), describe_toggle(effect),
                 std::to_string(ratios.count), change(ratios.typical),
                 ratios.count > 1 ? change(ratios.lowest) : kUnknown,
                 ratios.count > 1 ? change(ratios.highest) : kUnknown, describe_verdicts(ratios)});
    }
  }
  return table;
}

Table scaling_table(const Report& report) {
  const RateLabels rates(report.sides);
  Table table = by_machine(
      "series", {{"ranks"}, {rates.title()}, {"speed-up"}, {"efficiency"}, {"95% interval"}});
  for (const Side& side : report.sides) {
    for (const Scaling& scaling : scaling_of(side)) {
      for (const ScalingPoint& point : scaling.points) {
        const auto& interval = point.efficiency_ci95;
        table.add(
            {machine_cell(report.sides, side), describe_scaling(scaling), whole(point.world_size),
             rates.cell(*point.measured), times(point.speedup), percent(point.efficiency),
             interval ? percent((*interval)[0]) + " to " + percent((*interval)[1]) : kUnknown});
      }
    }
  }
  return table;
}

Table efficiency_table(const Report& report) {
  const RateLabels rates(report.sides);
  Table table = by_machine(
      "case",
      {{rates.title()}, {"share of peak FLOP/s"}, {rates.unit() + "/J"}, {"cost per epoch"}});
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      const Efficiency efficiency = efficiency_of(group);
      const Figure cost = cost_per_epoch(group, side.price_per_hour);
      if (!efficiency.share_of_peak && !efficiency.samples_per_joule && !cost) continue;
      table.add({machine_cell(report.sides, side), group.name, rates.cell(group),
                 percent(efficiency.share_of_peak),
                 rates.cell(group, number(efficiency.samples_per_joule), "/J"), number(cost)});
    }
  }
  return table;
}

std::vector<Block> published_blocks(const Report& report) {
  Table table = by_machine("closest case", {{"images/s here"},
                                            {"published images/s"},
                                            {"source"},
                                            text_column("the published run had")});
  std::map<std::string_view, std::size_t> sources;
  Sentences footnotes;
  for (const Side& side : report.sides) {
    std::map<double, std::pair<const Case*, PublishedComparison>> closest;
    for (const Case& group : side.cases) {
      const auto found = efficiency_of(group).published;
      if (!found) continue;
      auto& best = closest.try_emplace(found->rate.images_per_s, &group, *found).first->second;
      if (found->differences.size() < best.second.differences.size()) best = {&group, *found};
    }
    for (const auto& [rate, match] : closest) {
      const auto& [group, published] = match;
      const auto [source, added] = sources.try_emplace(published.rate.source, sources.size() + 1);
      if (added)
        footnotes.items.push_back(fmt::format("Source {}: {}", source->second, source->first));
      table.add({machine_cell(report.sides, side), group->name, number(group->samples_per_s),
                 number(rate), std::to_string(source->second), join(published.differences, "; ")});
    }
  }
  return {Paragraph{"What others measured on the same GPU model and count, precision and layout."},
          table, footnotes};
}

std::vector<Block> machine_blocks(const Report& report) {
  const auto properties = properties_of(report);
  std::vector<Block> blocks;
  if (report.sides.size() > 1)
    blocks.emplace_back(Paragraph{"A star marks what differs between the machines."});
  for (std::size_t first = 0; first < report.sides.size(); first += kMachinesPerTable) {
    const std::size_t end = std::min(first + kMachinesPerTable, report.sides.size());
    Table table{{text_column("property")}};
    for (std::size_t i = first; i < end; ++i)
      table.columns.push_back(text_column(report.sides[i].name));
    for (const auto& [name, values] : properties) {
      std::set<std::string> known(values.begin(), values.end());
      known.erase(kUnknown);
      Cells cells = {known.size() > 1 ? "* " + name : name};
      for (std::size_t i = first; i < end; ++i) cells.push_back(values[i]);
      table.add(cells, known.size() > 1);
    }
    table.drop_unknown_columns();
    if (table.columns.size() > 1) blocks.emplace_back(std::move(table));
  }
  return blocks;
}

}  // namespace ddpbench
