#include "report/sections/assemble.hpp"

#include <variant>

#include "analysis/compare/hardware_rates.hpp"
#include "report/document/wording.hpp"
#include "results/schema/epochs.hpp"

namespace ddpbench {
namespace {

using AnySection = std::variant<const ResultSection*, const ReportSection*>;

const std::vector<AnySection>& all_sections() {
#define DDPBENCH_SECTION_ADDRESS(Type, name) &(name),
  static const std::vector<AnySection> sections = {DDPBENCH_SECTIONS(DDPBENCH_SECTION_ADDRESS)};
#undef DDPBENCH_SECTION_ADDRESS
  return sections;
}

void add_blocks(Document& document, std::string_view title, Blocks blocks, bool with_charts,
                int level) {
  if (!with_charts) {
    std::erase_if(blocks, [](const Block& block) { return std::holds_alternative<Chart>(block); });
  }
  for (Block& block : blocks) {
    auto* heading = std::get_if<Heading>(&block);
    if (heading != nullptr && heading->level == 2) heading->level = level;
  }
  document.add_section({std::string(title), level}, std::move(blocks));
}

void add_if_it_applies(Document& document, const ResultSection& section, const Result& result,
                       bool with_charts, int level) {
  if (section.applies != nullptr && !section.applies(result)) return;
  add_blocks(document, section.title, section.blocks(result), with_charts, level);
}

void add_if_it_applies(Document& document, const ReportSection& section, const Report& report,
                       bool with_charts) {
  if (section.applies != nullptr && !section.applies(report)) return;
  add_blocks(document, section.title, section.blocks(report, with_charts), with_charts,
             section.level);
}

const char* subject_of(const Result& result) {
  if (result.prediction) return "Predicted training speed";
  if (result.epochs && !result.epochs->steps_per_epoch) return "Validation";
  if (result.imported && result.imported->format == "nvidia_smi_topo") return "GPU topology";
  if (is_hardware_test(result)) return "Hardware speed";
  if (result.loader_study) return "Loader speed";
  return result.collectives && !result.summary ? "Interconnect speed" : "Training speed";
}

std::string report_title(const Report& report) {
  std::set<std::string> subjects;
  for (const auto& entry : report.stored) subjects.insert(subject_of(*entry.first));
  const std::string subject = subjects.size() == 1 ? *subjects.begin() : "Results";
  std::vector<std::string> names;
  names.reserve(report.sides.size());
  for (const Side& side : report.sides) names.push_back(side.name);
  const bool fits = names.size() == 1 || length_of(listed(names)) <= 40;
  return subject + (fits ? " of " + listed(names) : " compared");
}

}  // namespace

Document report_document(const Report& report, bool with_charts) {
  Document document{.title = report_title(report)};
  const bool folds = opens_with_decision(report);
  for (const AnySection& any : all_sections()) {
    if (const auto* section = std::get_if<const ReportSection*>(&any)) {
      if (folds && (*section)->open) document.folded_from.reset();
      if (folds && !document.folded_from && !(*section)->open)
        document.folded_from = document.blocks.size();
      add_if_it_applies(document, **section, report, with_charts);
    } else if (has_one_result(report)) {
      add_if_it_applies(document, *std::get<const ResultSection*>(any), only_result(report),
                        with_charts, 2);
    }
  }
  return document;
}

void add_result_sections(Document& document, const Result& result, const std::set<Topic>& topics,
                         bool with_charts, int level) {
  for (const AnySection& any : all_sections()) {
    const auto* section = std::get_if<const ResultSection*>(&any);
    if (section == nullptr || !topics.contains((*section)->topic)) continue;
    add_if_it_applies(document, **section, result, with_charts, level);
  }
}

}  // namespace ddpbench
