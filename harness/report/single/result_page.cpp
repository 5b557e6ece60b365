#include "report/single/result_page.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/findings/run_facts.hpp"
#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/document/wording.hpp"
#include "report/run/imported_text.hpp"
#include "report/run/rank_tables.hpp"
#include "report/run/run_blocks.hpp"
#include "report/sections/assemble.hpp"
#include "report/single/answer.hpp"
#include "results/schema/caveats.hpp"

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

/// Work is blue, waiting is orange, and communication is green. Parts under 1% are left out.
Bars step_bars(const Result& result) {
  const double step_ms = step_ms_of(result);
  if (!has_ledger(result) || step_ms <= 0 || has_caveat(result, "shared_gpu")) return {};
  Bars bars{fmt::format("Where a step of {} goes{}.", in_ms(step_ms),
                        result.ranks.size() > 1 ? ", as the mean over the ranks" : "")};
  for (std::size_t i = 0; i < kPartCount; ++i) {
    const auto part = static_cast<Part>(i);
    const double ms = part_ms(result, part);
    if (ms < step_ms / 100) continue;
    std::size_t colour = 2;
    if (part == Part::forward || part == Part::backward || part == Part::optimizer) colour = 0;
    if (part == Part::data_wait || part == Part::peer_wait || part == Part::other) colour = 1;
    bars.items.push_back({.label = part_title(i),
                          .value = ms,
                          .note = fmt::format("{} ({})", in_ms(ms), percent(ms / step_ms)),
                          .series = colour});
  }
  return bars;
}

Blocks figure_blocks(const Result& result, bool with_charts) {
  Facts facts = key_figures(result);
  for (const auto& [name, text] : run_identity(result).items) facts.add(name, text);
  Document figures;
  figures.add(std::move(facts));
  if (with_charts && result.ranks.size() > 1) figures.add(rank_ledger_chart(result));
  // The waterfall has the ledger's figures.
  if (!result.diagnosis) add_ledger_table(figures, result);
  figures.add_section({"The log", 3}, {log_facts(result)});
  return figures.blocks;
}

Document first_screen(const Report& report, PageLength length) {
  const Result& result = only_result(report);
  const bool with_charts = length == PageLength::html;
  Document page;
  page.add(Sentences{answer_on(report.sides.front()), Tone::decision});
  Sentences warnings = run_warnings(result, /*with_names=*/false);
  warnings.items.insert(warnings.items.end(), report.notes.begin(), report.notes.end());
  page.add(std::move(warnings));
  if (with_charts && !result.diagnosis) page.add(step_bars(result));
  if (!report.sides.front().skipped.empty()) {
    page.add_section({"Not measured", 3}, {unfinished_table(report.sides)});
  }
  add_result_sections(page, result, {Topic::findings, Topic::diagnosis, Topic::probe}, with_charts);
  add_requested_sections(page, result);
  page.add_section({result.summary ? "Main figures" : "What was run"},
                   figure_blocks(result, with_charts));
  return page;
}

const std::string* section_title(const Block& block) {
  const auto* heading = std::get_if<Heading>(&block);
  return heading != nullptr && heading->level == 2 ? &heading->text : nullptr;
}

/// The sections of `all` that the first screen lacks.
Blocks remaining_sections(Blocks all, const Blocks& first) {
  std::set<std::string> shown;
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
    page.folded_from = page.blocks.size();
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
