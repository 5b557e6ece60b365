#include "report/single/result_page.hpp"

#include <set>

#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/run/imported_text.hpp"
#include "report/run/rank_tables.hpp"
#include "report/run/run_blocks.hpp"
#include "report/sections/assemble.hpp"
#include "report/single/answer.hpp"

namespace ddpbench {
namespace {

/// What the user asked for with a flag is no detail. Of traces, the kernels are.
void add_requested_sections(Document& page, const Result& result) {
  for (const ResultSection* section :
       {&kEpochsSection, &kJobPhasesSection, &kTimersSection, &kProfileSection}) {
    if ((result.traced && !result.watched) || !section->applies(result)) continue;
    page.add_section({std::string(section->title)}, section->blocks(result));
  }
}

Blocks figure_blocks(const Result& result) {
  Facts facts = key_figures(result);
  for (const auto& [name, text] : run_identity(result).items) facts.add(name, text);
  Document figures;
  figures.add(std::move(facts));
  // The waterfall has the ledger's figures.
  if (!result.diagnosis) add_ledger_table(figures, result);
  figures.add_section({"The log", 3}, {log_facts(result)});
  return figures.blocks;
}

Document first_screen(const Report& report, PageLength length) {
  const Result& result = only_result(report);
  const bool with_charts = length == PageLength::html;
  Document page;
  page.add(Sentences{answer_on(report.sides.front()), Tone::conclusion});
  Sentences warnings = run_warnings(result, /*with_names=*/false);
  warnings.items.insert(warnings.items.end(), report.notes.begin(), report.notes.end());
  page.add(std::move(warnings));
  if (with_charts && !result.diagnosis) {
    const Chart ranks = rank_ledger_chart(result);
    page.add(ranks.svg.empty() ? ledger_chart(report) : ranks);
  }
  if (!report.sides.front().skipped.empty()) {
    page.add_section({"Not measured", 3}, {unfinished_table(report.sides)});
  }
  add_result_sections(page, result, {Topic::findings, Topic::diagnosis, Topic::probe}, with_charts);
  add_requested_sections(page, result);
  page.add_section({result.summary ? "Main figures" : "What was run"}, figure_blocks(result));
  return page;
}

const std::string* section_title(const Block& block) {
  const auto* heading = std::get_if<Heading>(&block);
  return heading != nullptr && heading->level == 2 ? &heading->text : nullptr;
}

/// The sections of `all` that the first screen neither has nor stands in for.
Blocks remaining_sections(Blocks all, const Blocks& first) {
  std::set<std::string> shown = {"Conclusion", "The run", "Where the time goes"};
  for (const Block& block : first) {
    if (const std::string* title = section_title(block)) shown.insert(*title);
  }
  Blocks rest;
  bool wanted = false;
  for (Block& block : all) {
    if (const std::string* title = section_title(block)) wanted = !shown.contains(*title);
    if (wanted) rest.push_back(std::move(block));
  }
  return rest;
}

Document page_with_hint(const Report& report, PageLength length, const char* way_to_details) {
  Document all = report_document(report, length == PageLength::html);
  Document page = first_screen(report, length);
  page.title = all.title;
  Blocks details = remaining_sections(std::move(all.blocks), page.blocks);
  if (length != PageLength::brief) {
    std::ranges::move(details, std::back_inserter(page.blocks));
  } else if (!details.empty()) {
    page.add(Paragraph{way_to_details});
  }
  return page;
}

constexpr const char* kAddVerbose = "Add --verbose to see the details.";

}  // namespace

Document result_page(const Report& report, PageLength length) {
  return page_with_hint(report, length, kAddVerbose);
}

Document result_page(const Result& result, PageLength length) {
  const std::vector<Input> inputs = {{result.label, {.results = {{.result = result}}}}};
  // Nobody should measure again for the details. A prediction is not saved, and costs nothing.
  return page_with_hint(
      Report::by_label(inputs), length,
      result.prediction ? kAddVerbose : "To see the details: ddpbench report FOLDER --verbose");
}

}  // namespace ddpbench
