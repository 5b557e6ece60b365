#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks rank_ledger_body(const Report& report, bool /*with_charts*/) {
  const Chart ranks = rank_ledger_chart(only_result(report));
  return {ranks.svg.empty() ? ledger_chart(report) : ranks};
}

Blocks ledger_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"The parts of a step, as means over the ranks. The table is in ms per step."},
          ledger_chart(report), ledger_table(report.sides)};
}

Blocks gap_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"Each part's time minus the baseline's, in ms: negative is faster."},
          gap_table(report)};
}

}  // namespace

const ReportSection kRankLedgerSection = {
    .title = "Where the time goes", .applies = has_one_result, .blocks = rank_ledger_body};

const ReportSection kLedgerSection = {
    .title = "Where the time goes", .applies = has_several_results, .blocks = ledger_body};

const ReportSection kGapSection = {
    .title = "Where the gap comes from", .applies = has_several_results, .blocks = gap_body};

}  // namespace ddpbench
