#include "report/probes/probe_sections.hpp"

#include "report/document/wording.hpp"
#include "report/probes/probe_parts.hpp"
#include "report/run/run_text.hpp"

namespace ddpbench {

std::vector<std::string> probe_conclusions(const Result& result) {
  if (result.prediction) return prediction_conclusions(*result.prediction);
  if (result.loader_study) return loader_conclusions(*result.loader_study);
  if (result.collectives) return link_conclusions(*result.collectives);
  return {};
}

void add_probe_sections(Document& document, const Result& result, bool with_charts, int level) {
  std::vector<ProbeSection> sections;
  if (result.collectives) sections = link_sections(result);
  if (result.loader_study) sections.push_back(loader_section(*result.loader_study));
  if (result.prediction) sections.push_back(prediction_section(*result.prediction));
  for (ProbeSection& section : sections) {
    if (!with_charts) {
      std::erase_if(section.body, [](const Block& b) { return std::holds_alternative<Chart>(b); });
    }
    document.add_section({section.title, level}, std::move(section.body));
  }
}

Document probe_document(const Result& result, bool with_charts) {
  Document document{.title = (result.prediction ? "Predicted for " : "") + result.label};
  document.add(Sentences{probe_conclusions(result), Tone::conclusion});
  Facts facts = run_identity(result);
  std::erase_if(facts.items, [&](const auto& fact) {
    const bool trains = fact.first == "Configuration" || fact.first == "Effective precision" ||
                        fact.first == "Engine";
    return fact.first == "Other settings" || (trains && result.collectives);
  });
  document.add(std::move(facts));
  document.add(run_warnings(result));
  add_probe_sections(document, result, with_charts);
  return document;
}

}  // namespace ddpbench
