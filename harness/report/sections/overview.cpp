#include "report/compare/comparison_tables.hpp"
#include "report/compare/conclusion.hpp"
#include "report/run/run_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {

const ReportSection kConclusionSection = {.title = "Conclusion",
                                          .blocks = [](const Report& report, bool) -> Blocks {
                                            return {conclusion_of(report), ranking_table(report)};
                                          }};

const ReportSection kRunSection = {
    .title = "The run",
    .applies = has_one_result,
    .blocks = [](const Report& report, bool) -> Blocks {
      const Result& run = only_result(report);
      return {run_identity(run), run_warnings(run), Sentences{report.notes, Tone::warning}};
    }};

const ReportSection kFiguresSection = {.title = "Figures",
                                       .applies = has_one_result,
                                       .blocks = [](const Report& report, bool) -> Blocks {
                                         Document figures;
                                         add_run_figures(figures, only_result(report));
                                         return figures.blocks;
                                       }};

const ReportSection kMachinesSection = {.blocks = [](const Report& report, bool) -> Blocks {
  return titled(report.sides.size() > 1 ? "Machines" : "Machine", machine_blocks(report));
}};

}  // namespace ddpbench
