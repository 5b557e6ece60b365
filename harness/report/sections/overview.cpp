#include "report/compare/comparison_tables.hpp"
#include "report/compare/conclusion.hpp"
#include "report/run/run_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks conclusion_body(const Report& report, bool /*with_charts*/) {
  return {conclusion_of(report), ranking_table(report)};
}

Blocks figures_body(const Report& report, bool /*with_charts*/) {
  Document figures;
  add_run_figures(figures, only_result(report));
  return figures.blocks;
}

Blocks machines_body(const Report& report, bool /*with_charts*/) {
  return titled(report.sides.size() > 1 ? "Machines" : "Machine", machine_blocks(report));
}

}  // namespace

const ReportSection kConclusionSection = {.title = "Conclusion",
                                          .applies =
                                              [](const Report& report) {
                                                return has_several_results(report) &&
                                                       !opens_with_decision(report);
                                              },
                                          .blocks = conclusion_body};

const ReportSection kFiguresSection = {
    .title = "More figures", .applies = has_one_result, .blocks = figures_body};

const ReportSection kMachinesSection = {.blocks = machines_body};

}  // namespace ddpbench
