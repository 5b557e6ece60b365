#include <fmt/core.h>

#include <set>

#include "analysis/compare/data_words.hpp"
#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/document/wording.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

/// The settings that every case of every side has, and the sources.
std::string common_settings(const Report& report) {
  Settings common = without_paths(report.sides.front().cases.front().configuration);
  std::set<std::string> sources;
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      sources.emplace(name_of(group.first().source));
      for (const auto& key : differing_keys(common, without_paths(group.configuration)))
        common.erase(key);
    }
  }
  const std::string text = describe_settings(
      with_plain_data(only(common, kHeadlineKeys), report.sides.front().cases.front().first()));
  return fmt::format("{}Source: {}.", text.empty() ? "" : "In every case: " + text + ". ",
                     listed({sources.begin(), sources.end()}));
}

Blocks throughput_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{common_settings(report)}, throughput_chart(report),
          throughput_table(report.sides)};
}

Blocks engines_body(const Report& report, bool /*with_charts*/) {
  return {engine_table(report.sides)};
}

Blocks ratios_body(const Report& report, bool /*with_charts*/) {
  return titled(
      "Against the baseline, " + report.sides.front().name,
      {Paragraph{"A ratio above 1 is faster. A verdict of faster or slower needs 3 or more "
                 "repeats on each side. The intervals hold for all rows together."},
       ratio_chart(report), ratio_table(report)});
}

}  // namespace

const ReportSection kThroughputSection = {
    .title = "Throughput", .applies = has_several_results, .blocks = throughput_body};

const ReportSection kEnginesSection = {.title = "Where this is not PyTorch's work",
                                       .applies = has_several_results,
                                       .blocks = engines_body,
                                       .level = 3};

const ReportSection kRatiosSection = {.applies = has_several_results, .blocks = ratios_body};

}  // namespace ddpbench
