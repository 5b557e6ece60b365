#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks ledger_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"The parts of a step, as means over the ranks. The table is in ms per step."},
          ledger_chart(report), ledger_table(report.sides)};
}

Blocks gap_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"Each part's time minus the baseline's, in ms: negative is faster."},
          gap_table(report)};
}

}  // namespace

const ReportSection kLedgerSection = {
    .title = "Where the time goes", .applies = has_several_results, .blocks = ledger_body};

const ReportSection kGapSection = {
    .title = "Where the gap comes from", .applies = has_several_results, .blocks = gap_body};

}  // namespace ddpbench
