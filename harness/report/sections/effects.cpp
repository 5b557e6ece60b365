#include "analysis/compare/effects.hpp"
#include "report/compare/charts.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/compare/verdicts.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Sentences toggle_notes(const Report& report) {
  for (const Side& side : report.sides) {
    for (const ToggleEffect& effect : toggle_effects(side)) {
      if (effect.key == "sync_bn") return {.items = {kSyncBnNote}};
    }
  }
  return {};
}

Blocks toggles_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"From pairs of cases on one machine that differ in that setting alone. The "
                    "typical effect on " +
                    RateLabels(report.sides).title() + " is the geometric mean of the pairs."},
          toggle_chart(report), toggle_table(report), toggle_notes(report)};
}

Blocks scaling_body(const Report& report, bool /*with_charts*/) {
  Blocks blocks = scaling_charts(report);
  blocks.insert(blocks.begin(),
                Paragraph{"Efficiency is the speed-up over the growth in ranks, from the "
                          "fewest ranks measured. Weak scaling fixes each rank's batch, and "
                          "strong scaling the global batch."});
  blocks.emplace_back(scaling_table(report));
  return blocks;
}

}  // namespace

const ReportSection kTogglesSection = {
    .title = "Effect of each setting", .applies = has_several_results, .blocks = toggles_body};

const ReportSection kScalingSection = {
    .title = "Scaling", .applies = has_several_results, .blocks = scaling_body};

}  // namespace ddpbench
