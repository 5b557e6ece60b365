#include <fmt/core.h>

#include "report/compare/first_runs.hpp"
#include "report/compare/verdicts.hpp"
#include "report/run/imported_text.hpp"
#include "report/sections/assemble.hpp"

namespace ddpbench {
namespace {

using CaseTitle = std::string (*)(const Side&, const Case&);

/// A heading for each case, above the sections of that topic on its first run.
Blocks sections_of_each_case(const Report& report, Topic topic, CaseTitle title, bool with_charts) {
  Document all;
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      Document own;
      add_result_sections(own, group.first(), {topic}, with_charts, 3);
      all.add_section({title(side, group)}, std::move(own.blocks));
    }
  }
  return all.blocks;
}

std::string diagnosis_title(const Side& side, const Case& group) {
  return "Diagnosis of " + named(side, group);
}

std::string details_title(const Side& side, const Case& group) {
  return "Details of " + title_of_first_run(side, group);
}

std::string title_with_source(const Side& side, const Case& group) {
  return fmt::format("{} ({})", title_of(side, group), name_of(group.first().source));
}

Blocks log_blocks(const Report& report, bool /*with_charts*/) {
  Document logs;
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      logs.add_section({title_with_source(side, group), 3}, {log_facts(group.first())});
    }
  }
  return logs.blocks;
}

Blocks diagnosis_of_each_case_body(const Report& report, bool with_charts) {
  return sections_of_each_case(report, Topic::diagnosis, diagnosis_title, with_charts);
}

Blocks details_of_each_case_body(const Report& report, bool with_charts) {
  return sections_of_each_case(report, Topic::details, details_title, with_charts);
}

Blocks probes_of_each_case_body(const Report& report, bool with_charts) {
  return sections_of_each_case(report, Topic::probe, title_with_source, with_charts);
}

}  // namespace

const ReportSection kDiagnosisOfEachCaseSection = {.applies = has_several_results,
                                                   .blocks = diagnosis_of_each_case_body};

const ReportSection kDetailsOfEachCaseSection = {.applies = has_several_results,
                                                 .blocks = details_of_each_case_body};

const ReportSection kProbesOfEachCaseSection = {.applies = has_several_results,
                                                .blocks = probes_of_each_case_body};

const ReportSection kLogsSection = {
    .title = "Logs", .applies = has_several_results, .blocks = log_blocks};

}  // namespace ddpbench
