#include "report/compare/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/effects.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/document/plots.hpp"
#include "report/document/wording.hpp"
#include "report/run/imported_text.hpp"
#include "report/run/rank_tables.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// Work is blue, communication is green or purple, and waiting is orange.
constexpr std::array<std::string_view, kPartCount> kPartColours = {
    "#d55e00", "#56b4e9", "#0072b2", "#332288", "#009e73",
    "#cc79a7", "#f0e442", "#882255", "#e69f00", "#777777"};
constexpr std::string_view kUnattributedColour = "#c5cbd3";
constexpr std::size_t kMostRankBars = 32;
constexpr std::size_t kMostBuckets = 40;

/// Brings rows of one group together, in the order in which the groups first appear.
void gather_groups(std::vector<PlotRow>& rows) {
  std::map<std::string, std::size_t> order;
  for (const PlotRow& row : rows) order.try_emplace(row.group, order.size());
  std::stable_sort(rows.begin(), rows.end(), [&](const PlotRow& a, const PlotRow& b) {
    return order[a.group] < order[b.group];
  });
}

/// With one machine a row is a case. With several it is a machine, under its case.
PlotRow row_for(const Report& report, const Side& side, const std::string& name) {
  if (report.sides.size() == 1) return {.label = name};
  const bool single_cases = std::all_of(report.sides.begin(), report.sides.end(),
                                        [](const Side& each) { return each.cases.size() == 1; });
  return {.group = single_cases ? "" : name, .label = side.name};
}

std::string_view colour_of(const Report& report, const Side& side) {
  return series_colour(static_cast<std::size_t>(&side - report.sides.data()));
}

std::string with_interval(const std::string& text, const std::optional<Interval>& interval) {
  return interval ? fmt::format("{} (95% interval {})", text, span_of(interval)) : text;
}

void add_stack(RowPlot& plot, PlotRow row, const Ledger& ledger, double step_ms, double scale) {
  const auto add = [&](const std::string& name, std::string_view colour, double ms) {
    row.marks.push_back(
        {ms * scale, colour,
         fmt::format("{}: {} ({})", name, quantity(ms * scale, "ms"), percent(ms / step_ms))});
  };
  double rest = step_ms;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    if (const Figure& ms = ledger.ms[i]) add(part_title(i), kPartColours[i], *ms);
    rest -= ledger.ms[i].value_or(0);
  }
  if (!ledger[Part::forward]) add("not in the log", kUnattributedColour, rest);
  row.note = quantity(step_ms * scale, "ms");
  plot.rows.push_back(std::move(row));
}

/// Names the parts that the bars hold.
void add_part_legend(RowPlot& plot) {
  std::set<std::string_view> used;
  for (const PlotRow& row : plot.rows) {
    for (const Mark& mark : row.marks) used.insert(mark.colour);
  }
  for (std::size_t i = 0; i < kPartCount; ++i) {
    if (used.contains(kPartColours[i])) plot.legend.push_back({part_title(i), kPartColours[i]});
  }
  if (used.contains(kUnattributedColour))
    plot.legend.push_back({"not in the log", kUnattributedColour});
}

/// Whether steps hold different numbers of samples, so that their lengths do not compare.
bool batches_differ(const Report& report) {
  std::set<std::int64_t> batches;
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      if (!group.step_ms) continue;
      if (!group.samples_per_s) return false;
      batches.insert(group.summary().global_batch.value_or(0));
    }
  }
  return batches.size() > 1;
}

}  // namespace

Chart throughput_chart(const Report& report) {
  const RateLabels rates(report.sides);
  if (rates.mixed()) return {};
  RowPlot plot{.axis_title = rates.unit() + " per second"};
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      PlotRow row = row_for(report, side, group.name);
      const Result& run = group.first();
      if (group.runs.empty()) {
        row.note = name_of(run.status);
      } else if (group.samples_per_s) {
        std::vector<std::string> notes = group.caveats();
        notes.emplace(notes.begin(), name_of(run.source));
        const std::string rate = with_interval(describe_rate(group), group.samples_per_s_ci95);
        row.marks = {{*group.samples_per_s,
                      group.comparable() ? colour_of(report, side) : kUnattributedColour,
                      fmt::format("{}, {}: {}, {}; {}", side.name, group.name, rate,
                                  counted(group.runs.size(), "run"), join(notes, ", "))}};
        row.whiskers = group.samples_per_s_ci95;
        row.note = number(group.samples_per_s);
        if (run.precision_effective) row.note += " in " + *run.precision_effective;
        if (run.source != Source::measured) row.note += ", " + notes.front();
        if (!group.comparable()) row.note += ", shared GPU";
      } else {
        continue;
      }
      plot.rows.push_back(std::move(row));
    }
  }
  gather_groups(plot.rows);
  return {
      "Longer is faster. Whiskers are 95% intervals: from repeats, or within the run where there "
      "is "
      "only one.",
      draw(plot)};
}

Chart ratio_chart(const Report& report) {
  RowPlot plot{.axis_title = RateLabels(report.sides).title() + " against the baseline (%)",
               .dots = true};
  for (const Comparison& comparison : report.comparisons) {
    if (comparison.ratios.count == 0) continue;
    PlotRow row{.label = comparison.other->name,
                .note = "typically " + change(comparison.ratios.typical)};
    for (const Pair& pair : comparison.pairs) {
      if (!pair.ratio) continue;
      row.marks.push_back({100 * (pair.ratio->value - 1), colour_of(report, *comparison.other),
                           fmt::format("{}: {}, {}", pair.other->name,
                                       with_interval(times(pair.ratio->value), pair.ratio->ci95),
                                       name_of(pair.ratio->verdict))});
    }
    plot.rows.push_back(std::move(row));
  }
  const bool worth_a_chart = std::any_of(plot.rows.begin(), plot.rows.end(),
                                         [](const PlotRow& row) { return row.marks.size() > 1; });
  return {"A dot per case; right of 0 is faster than the baseline.",
          worth_a_chart ? draw(plot) : ""};
}

Chart ledger_chart(const Report& report) {
  const RateLabels rates(report.sides);
  const bool per_sample = !rates.mixed() && batches_differ(report);
  RowPlot plot{.axis_title = per_sample ? "ms per 1,000 " + rates.unit() : "ms per step"};
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      const double step_ms = group.step_ms.value_or(0);
      if (step_ms <= 0) continue;
      add_stack(plot, row_for(report, side, group.name), group.ledger_ms, step_ms,
                per_sample ? 1e6 / group.samples_per_s.value_or(1) / step_ms : 1);
    }
  }
  gather_groups(plot.rows);
  add_part_legend(plot);
  return {per_sample ? "Shorter is faster. The global batches differ, so the bars are per 1,000 " +
                           rates.unit() + "."
                     : "Shorter is faster.",
          draw(plot)};
}

Chart rank_ledger_chart(const Result& run) {
  RowPlot plot{.axis_title = "ms per step"};
  for (const RankResult& rank : run.ranks) {
    const double step_ms = rank.step_ms.mean.value_or(0);
    if (step_ms <= 0 || run.ranks.size() > kMostRankBars) continue;
    add_stack(plot, {.label = fmt::format("rank {}", rank.rank)}, rank.ledger_ms, step_ms, 1);
  }
  add_part_legend(plot);
  return {run.ranks.size() > 1 ? "A rank that holds up the others shows on them as peer wait."
                               : "The parts of the mean step.",
          draw(plot)};
}

Chart toggle_chart(const Report& report) {
  RowPlot plot{.axis_title = "change in " + RateLabels(report.sides).title() + " (%)",
               .dots = true};
  for (const Side& side : report.sides) {
    for (const ToggleEffect& effect : toggle_effects(side)) {
      PlotRow row = row_for(report, side, describe_toggle(effect));
      for (const ToggledPair& pair : effect.pairs) {
        row.marks.push_back({100 * (pair.ratio.value - 1), colour_of(report, side),
                             fmt::format("{}: {}, {}", pair.to->name, change(pair.ratio.value),
                                         name_of(pair.ratio.verdict))});
      }
      row.note = (effect.pairs.size() > 1 ? "typically " : "") + change(effect.ratios.typical);
      plot.rows.push_back(std::move(row));
    }
  }
  gather_groups(plot.rows);
  return {"A dot per pair of cases; right of 0, the change helps.", draw(plot)};
}

std::vector<Block> scaling_charts(const Report& report) {
  // One machine has its series in one plot. Several have a plot per series.
  const bool alone = report.sides.size() == 1;
  std::map<std::string, LinePlot> plots;
  for (const Side& side : report.sides) {
    for (const Scaling& scaling : scaling_of(side)) {
      const std::string series = describe_scaling(scaling);
      LinePlot& plot =
          plots.try_emplace(alone ? side.name : series, LinePlot{"ranks", "efficiency (%)"})
              .first->second;
      Line line{{alone ? series : side.name,
                 alone ? series_colour(plot.lines.size()) : colour_of(report, side)}};
      for (const ScalingPoint& point : scaling.points) {
        line.points.push_back(
            {static_cast<double>(point.world_size), whole(point.world_size), 100 * point.efficiency,
             fmt::format("{}, {}: {}, {}", side.name, point.measured->name,
                         percent(point.efficiency), describe_rate(*point.measured))});
      }
      plot.lines.push_back(std::move(line));
    }
  }
  std::vector<Block> charts;
  charts.reserve(plots.size());
  for (const auto& [caption, plot] : plots) charts.emplace_back(Chart{caption, draw(plot)});
  return charts;
}

Chart bucket_chart(const std::vector<Featured>& featured) {
  RowPlot plot{.axis_title = "transfer time (ms)"};
  for (const Featured& each : featured) {
    const std::vector<Bucket> buckets = each.run->allreduce.value_or(AllReduce{}).buckets;
    std::string group = featured.size() > 1 ? each.title : "";
    if (buckets.size() > kMostBuckets)
      group += fmt::format(" (the first {} of {} buckets)", kMostBuckets, buckets.size());
    for (std::size_t i = 0; i < std::min(kMostBuckets, buckets.size()); ++i) {
      const std::string time = quantity(buckets[i].transfer_ms, "ms");
      plot.rows.push_back(
          {group,
           fmt::format("bucket {}, {} MiB", i, mebibytes(buckets[i].bytes)),
           {{buckets[i].transfer_ms, series_colour(each.side),
             fmt::format("{}; ready {} into backward", time, quantity(buckets[i].ready_ms, "ms"))}},
           time});
    }
  }
  return {
      "Each gradient bucket's transfer. It overlaps backward, so only the exposed time lengthens "
      "the step.",
      draw(plot)};
}

Chart collective_chart(const Report& report) {
  LinePlot plot{"message size", "bus bandwidth (GB/s)"};
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      const auto& sweep = group.first().collectives;
      if (!sweep) continue;
      Line line{{side.cases.size() == 1 ? side.name : side.name + ", " + group.name,
                 series_colour(plot.lines.size())}};
      for (const CollectiveRow& row : sweep->rows) {
        if (row.bytes <= 0) continue;
        const std::string size = message_size(row.bytes);
        line.points.push_back({static_cast<double>(row.bytes), size, row.bus_gb_per_s,
                               fmt::format("{}: {}, {}", size, quantity(row.bus_gb_per_s, "GB/s"),
                                           quantity(row.time_us, "us"))});
      }
      plot.lines.push_back(std::move(line));
    }
  }
  return {"Higher is faster.", draw(plot)};
}

}  // namespace ddpbench
