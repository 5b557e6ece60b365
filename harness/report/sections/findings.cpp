#include "report/compare/finding_table.hpp"
#include "report/run/finding_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks findings_body(const Result& result) { return finding_blocks(result); }

Blocks findings_of_each_case_body(const Report& report, bool /*with_charts*/) {
  return finding_blocks(report);
}

}  // namespace

const ResultSection kFindingsSection = {
    .title = "Findings", .blocks = findings_body, .topic = Topic::findings};

const ReportSection kFindingsOfEachCaseSection = {
    .title = "Findings", .applies = has_several_results, .blocks = findings_of_each_case_body};

}  // namespace ddpbench
