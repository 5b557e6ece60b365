#include "report/compare/finding_table.hpp"
#include "report/run/finding_blocks.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {

const ResultSection kFindingsSection = {
    .title = "Findings",
    .blocks = [](const Result& result) -> Blocks { return finding_blocks(result); },
    .topic = Topic::findings};

const ReportSection kFindingsOfEachCaseSection = {
    .title = "Findings",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks { return finding_blocks(report); }};

}  // namespace ddpbench
