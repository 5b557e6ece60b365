#include <algorithm>

#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/run/step_charts.hpp"
#include "report/sections/section.hpp"

namespace ddpbench {
namespace {

// Together these keep the step charts under 2 MB.
constexpr std::size_t kMostFeatured = 12;
constexpr std::size_t kHeatCellsPerPage = 12000;

double waiting_share(const Case& group) {
  return (group.ledger_ms[Part::data_wait].value_or(0) +
          group.ledger_ms[Part::peer_wait].value_or(0)) /
         group.step_ms.value_or(1);
}

/// All of a side's cases if they are few. Otherwise the fastest, and the one that waits most if it
/// waits for a tenth of its step or more.
std::vector<const Case*> featured_cases(const Side& side, std::size_t most) {
  std::vector<const Case*> cases;
  for (const Case& group : side.cases) {
    if (!group.runs.empty() && !group.first().ranks.empty()) cases.push_back(&group);
  }
  if (cases.size() <= std::min<std::size_t>(3, most)) return cases;
  const Case* fastest = *std::max_element(
      cases.begin(), cases.end(),
      [](const Case* a, const Case* b) { return a->samples_per_s < b->samples_per_s; });
  const Case* waiting = *std::max_element(
      cases.begin(), cases.end(),
      [](const Case* a, const Case* b) { return waiting_share(*a) < waiting_share(*b); });
  if (most < 2 || waiting == fastest || waiting_share(*waiting) < 0.1) return {fastest};
  return {fastest, waiting};
}

std::vector<Featured> featured_runs(const Report& report) {
  std::vector<Featured> featured;
  const std::size_t each = std::max<std::size_t>(1, kMostFeatured / report.sides.size());
  for (std::size_t i = 0; i < std::min(kMostFeatured, report.sides.size()); ++i) {
    for (const Case* group : featured_cases(report.sides[i], each)) {
      featured.push_back({report.sides[i].name + ": " + group->name, &group->first(), i});
    }
  }
  return featured;
}

/// Reads the run's steps.csv, so it is called only when charts are wanted.
Blocks step_blocks(const Report& report, const Result& run, std::size_t cells) {
  return step_charts(*report.stored.at(&run), cells);
}

Blocks steps_of_featured_runs(const Report& report) {
  const std::vector<Featured> featured = featured_runs(report);
  Document runs;
  runs.add(
      Paragraph{"The first repeat of selected cases. A report on one result shows any other."});
  for (const Featured& each : featured) {
    runs.add_section({each.title, 3},
                     step_blocks(report, *each.run, kHeatCellsPerPage / featured.size()));
  }
  return runs.blocks;
}

Blocks steps_of_one_run_body(const Report& report, bool with_charts) {
  return with_charts ? step_blocks(report, only_result(report), kHeatCellsPerPage) : Blocks{};
}

Blocks steps_of_each_case_body(const Report& report, bool with_charts) {
  return with_charts ? steps_of_featured_runs(report) : Blocks{};
}

Blocks buckets_body(const Report& report, bool /*with_charts*/) {
  return {bucket_chart({Featured{"", &only_result(report)}})};
}

Blocks allreduce_body(const Report& report, bool /*with_charts*/) {
  return {Paragraph{"From each case's first repeat."}, bucket_chart(featured_runs(report)),
          allreduce_table(report.sides)};
}

}  // namespace

const ReportSection kStepsOfOneRunSection = {
    .title = "Step by step", .applies = has_one_result, .blocks = steps_of_one_run_body};

const ReportSection kStepsOfEachCaseSection = {
    .title = "Step by step", .applies = has_several_results, .blocks = steps_of_each_case_body};

const ReportSection kBucketsSection = {
    .title = "All-reduce", .applies = has_one_result, .blocks = buckets_body};

const ReportSection kAllReduceSection = {
    .title = "All-reduce", .applies = has_several_results, .blocks = allreduce_body};

}  // namespace ddpbench
