#include "report/compare/case_tables.hpp"
#include "report/compare/comparison_tables.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks gate_body(const Report& report, bool /*with_charts*/) {
  const Gate& gate = report.gate.value();
  return {Sentences{gate.misses, Tone::warning}, Sentences{gate.undecided, Tone::warning}};
}

Blocks differences_body(const Report& report, bool /*with_charts*/) {
  return {difference_sentences(report)};
}

Blocks caveats_body(const Report& report, bool /*with_charts*/) {
  return {caveat_sentences(report.sides), Sentences{report.notes, Tone::warning}};
}

Blocks not_measured_body(const Report& report, bool /*with_charts*/) {
  return {unfinished_table(report.sides)};
}

}  // namespace

const ReportSection kGateSection = {
    .title = "Why the gate does not pass",
    .applies = [](const Report& report) { return report.gate.has_value(); },
    .blocks = gate_body,
    .open = true};

const ReportSection kDifferencesSection = {
    .title = "Before trusting a ratio", .applies = has_several_results, .blocks = differences_body};

const ReportSection kCaveatsSection = {
    .title = "Caveats", .applies = has_several_results, .blocks = caveats_body};

const ReportSection kNotMeasuredSection = {
    .title = "Not measured", .applies = has_several_results, .blocks = not_measured_body};

}  // namespace ddpbench
