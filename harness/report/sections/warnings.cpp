#include "report/compare/case_tables.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {

const ReportSection kGateSection = {
    .title = "Why the gate does not pass",
    .applies = [](const Report& report) { return report.gate.has_value(); },
    .blocks = [](const Report& report, bool) -> Blocks {
      return {Sentences{report.gate.value().misses, Tone::warning}};
    }};

const ReportSection kDifferencesSection = {
    .title = "Before trusting a ratio",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks { return {difference_sentences(report)}; }};

const ReportSection kCaveatsSection = {
    .title = "Caveats",
    .applies = has_several_results,
    .blocks = [](const Report& report, bool) -> Blocks {
      return {caveat_sentences(report.sides), Sentences{report.notes, Tone::warning}};
    }};

const ReportSection kNotMeasuredSection = {.title = "Not measured",
                                           .applies = has_several_results,
                                           .blocks = [](const Report& report, bool) -> Blocks {
                                             return {unfinished_table(report.sides)};
                                           }};

const ReportSection kSkippedCasesSection = {
    .title = "Not measured",
    .applies =
        [](const Report& report) {
          return has_one_result(report) && !report.sides.front().skipped.empty();
        },
    .blocks = [](const Report& report, bool) -> Blocks { return {unfinished_table(report.sides)}; },
    .level = 3};

}  // namespace ddpbench
