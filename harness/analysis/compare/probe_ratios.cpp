#include "analysis/compare/probe_ratios.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/ratio.hpp"
#include "ledger/statistics.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kSmallMessageBytes = 1 << 20;

using FiguresByPoint = std::map<std::int64_t, std::vector<double>>;

double middle_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return percentile(values, 0.5);
}

FiguresByPoint link_figures(const Case& measured, double CollectiveRow::*figure) {
  FiguresByPoint figures;
  for (const Result* run : measured.runs) {
    if (!run->collectives) continue;
    for (const CollectiveRow& row : run->collectives->rows) {
      if (row.time_us > 0) figures[row.bytes].push_back(row.*figure);
    }
  }
  return figures;
}

FiguresByPoint loader_figures(const Case& measured) {
  FiguresByPoint figures;
  for (const Result* run : measured.runs) {
    if (!run->loader_study) continue;
    for (const LoaderPoint& point : run->loader_study->warm) {
      if (point.images_per_s > 0) figures[point.workers].push_back(point.images_per_s);
    }
  }
  return figures;
}

std::vector<ProbeRatio> at_common_points(const FiguresByPoint& baseline,
                                         const FiguresByPoint& other) {
  std::vector<ProbeRatio> rows;
  for (const auto& [at, figures] : baseline) {
    if (!other.contains(at)) continue;
    ProbeRatio& row =
        rows.emplace_back(ProbeRatio{at, middle_of(figures), middle_of(other.at(at))});
    row.ratio = row.baseline > 0 ? row.other / row.baseline : 0;
  }
  return rows;
}

void gate_range(ProbeRatios& ratios, const char* what, const auto& holds) {
  RatioSummary range;
  for (const ProbeRatio& row : ratios.rows) {
    if (holds(row.at)) range.add({.value = row.ratio});
  }
  if (range.count > 0) ratios.gated.push_back({what, range.typical});
}

double distance_from_bucket(std::int64_t bytes) {
  return std::abs(std::log2((static_cast<double>(bytes) + 1) / kBucketBytes));
}

std::string why_links_have_no_ratio(const CollectiveSweep& baseline, const CollectiveSweep& other) {
  if (baseline.operation && other.operation && baseline.operation != other.operation) {
    return fmt::format("the operations differ ({} against {})", *other.operation,
                       *baseline.operation);
  }
  if (baseline.ranks == 1 || other.ranks == 1) return "one rank has no link to another";
  return baseline.sums_correct == false || other.sums_correct == false ? "a test gave wrong sums"
                                                                       : "";
}

ProbeRatios link_ratios(const Case& baseline, const Case& other) {
  const CollectiveSweep& before = baseline.first().collectives.value();
  const CollectiveSweep& after = other.first().collectives.value();
  ProbeRatios ratios{.obstacle = why_links_have_no_ratio(before, after)};
  if (!ratios.obstacle.empty()) return ratios;
  ratios.rows = at_common_points(link_figures(baseline, &CollectiveRow::bus_gb_per_s),
                                 link_figures(other, &CollectiveRow::bus_gb_per_s));
  const bool ranks_differ = before.ranks && after.ranks && before.ranks != after.ranks;
  if (ranks_differ) {
    ratios.unlike.push_back(fmt::format("rank count ({} against {})", *after.ranks, *before.ranks));
  } else {
    // The times have more digits: a small message's bandwidth is printed as 0.00.
    const auto times = at_common_points(link_figures(baseline, &CollectiveRow::time_us),
                                        link_figures(other, &CollectiveRow::time_us));
    for (std::size_t i = 0; i < times.size(); ++i) ratios.rows[i].ratio = 1 / times[i].ratio;
  }
  if (before.groups != after.groups) {
    ratios.unlike.push_back(fmt::format("number of groups ({} against {})",
                                        after.groups.value_or(1), before.groups.value_or(1)));
  }
  std::erase_if(ratios.rows, [](const ProbeRatio& row) { return !(row.ratio > 0); });
  if (ratios.rows.empty()) return {.obstacle = "the tests have no message size in common"};
  const auto nearest = std::ranges::min(
      ratios.rows, {}, [](const ProbeRatio& row) { return distance_from_bucket(row.at); });
  const bool has_bucket = distance_from_bucket(nearest.at) <= 1;
  ratios.headline = has_bucket ? nearest : ratios.rows.back();
  if (has_bucket) ratios.gated.push_back({"at the size of a gradient bucket", nearest.ratio});
  gate_range(ratios, "on messages of 1 MiB or more",
             [](std::int64_t bytes) { return bytes >= kSmallMessageBytes; });
  gate_range(ratios, "on messages under 1 MiB",
             [](std::int64_t bytes) { return bytes < kSmallMessageBytes; });
  return ratios;
}

ProbeRatios loader_ratios(const Case& baseline, const Case& other) {
  ProbeRatios ratios{.is_link = false,
                     .rows = at_common_points(loader_figures(baseline), loader_figures(other))};
  const auto best_of = [](const Case& measured) {
    double best = 0;
    for (const auto& [workers, rates] : loader_figures(measured))
      best = std::max(best, middle_of(rates));
    return best;
  };
  if (ratios.rows.empty())
    return {.is_link = false, .obstacle = "the tests have no worker count in common"};
  ratios.headline = {0, best_of(baseline), best_of(other), best_of(other) / best_of(baseline)};
  ratios.gated.push_back({"at its best worker count", ratios.headline.ratio});
  gate_range(ratios, "with the same worker counts", [](std::int64_t /*workers*/) { return true; });
  return ratios;
}

}  // namespace

const CollectiveRow* row_near_bucket(const std::vector<CollectiveRow>& rows) {
  const auto nearest = std::ranges::min_element(
      rows, {}, [](const CollectiveRow& row) { return distance_from_bucket(row.bytes); });
  return nearest != rows.end() && distance_from_bucket(nearest->bytes) <= 1 ? &*nearest : nullptr;
}

std::optional<ProbeRatios> probe_ratios_of(const Case& baseline, const Case& other) {
  if (baseline.runs.empty() || other.runs.empty() || baseline.samples_per_s || other.samples_per_s)
    return std::nullopt;
  if (baseline.first().collectives && other.first().collectives)
    return link_ratios(baseline, other);
  if (baseline.first().loader_study && other.first().loader_study)
    return loader_ratios(baseline, other);
  return std::nullopt;
}

}  // namespace ddpbench
