#include "report/compare/decision.hpp"

#include <algorithm>

#include "report/compare/conclusion.hpp"
#include "report/compare/cost_text.hpp"
#include "report/compare/reason_sentences.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

Blocks decision_body(const Report& report, bool /*with_charts*/) {
  const Decision decision = decision_of(report, contests_of(report));
  return {decision.answer, decision.doubts, decision.speeds, decision.remarks};
}

Blocks parts_body(const Report& report, bool /*with_charts*/) { return {parts_table(report)}; }

Blocks cost_body(const Report& report, bool /*with_charts*/) {
  return cost_blocks(report, contests_of(report));
}

Blocks all_verdicts_body(const Report& report, bool /*with_charts*/) {
  const std::vector<std::string> said = decision_of(report, contests_of(report)).all_sentences();
  Sentences rest{conclusion_of(report).items};
  std::erase_if(rest.items, [&](const auto& line) { return std::ranges::count(said, line) > 0; });
  return {rest, ranking_table(report)};
}

Blocks reasons_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"What each cause does to the rate, against the baseline. The factors multiply. "
                    "Those of the hardware and software are estimates."},
          reason_table(report)};
}

}  // namespace

bool opens_with_decision(const Report& report) { return !contests_of(report).empty(); }

const ReportSection kDecisionSection = {
    .title = "Conclusion", .applies = opens_with_decision, .blocks = decision_body, .open = true};

const ReportSection kPartsSection = {
    .title = "Part by part", .applies = opens_with_decision, .blocks = parts_body, .open = true};

const ReportSection kCostSection = {.title = "A whole training run",
                                    .applies = opens_with_decision,
                                    .blocks = cost_body,
                                    .open = true};

const ReportSection kAllVerdictsSection = {
    .title = "All verdicts", .applies = opens_with_decision, .blocks = all_verdicts_body};

const ReportSection kReasonsSection = {
    .title = "Reasons, case by case", .applies = opens_with_decision, .blocks = reasons_body};

}  // namespace ddpbench
