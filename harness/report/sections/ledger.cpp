#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {

const ReportSection kRankLedgerSection = {
    .title = "Where the time goes",
    .applies = has_one_result,
    .blocks = [](const Report& report, bool) -> Blocks {
      const Chart ranks = rank_ledger_chart(only_result(report));
      return {ranks.svg.empty() ? ledger_chart(report) : ranks};
    }};

const ReportSection kLedgerSection = {
    .title = "Where the time goes",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks {
      return {
          Paragraph{"The parts of a step, as means over the ranks. The table is in ms per step."},
          ledger_chart(report), ledger_table(report.sides)};
    }};

const ReportSection kGapSection = {
    .title = "Where the gap comes from",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks {
      return {Paragraph{"Each part's time minus the baseline's, in ms: negative is faster."},
              gap_table(report)};
    }};

}  // namespace ddpbench
