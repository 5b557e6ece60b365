#include "report/terminal/result_text.hpp"

#include "report/probes/probe_conclusions.hpp"
#include "report/run/diagnosis_blocks.hpp"
#include "report/run/run_blocks.hpp"
#include "report/sections/assemble.hpp"

namespace ddpbench {

std::string render_run_text(const Result& result) {
  Document document{.title = result.label};
  document.add(run_identity(result));
  document.add(run_warnings(result));
  add_run_figures(document, result);
  add_result_sections(document, result, {Topic::probe, Topic::details}, false, 3);
  // In a terminal, the reader sees the end first.
  add_result_sections(document, result, {Topic::findings}, false);
  return to_plain_text(document);
}

std::string render_diagnosis_text(const Result& result) {
  Document document{.title = result.label};
  document.add(run_identity(result));
  document.add(run_warnings(result));
  document.add(headroom_facts(result));
  add_result_sections(document, result, {Topic::diagnosis, Topic::findings}, false);
  document.add_section({"Conclusion"},
                       {Sentences{diagnosis_conclusions(result), Tone::conclusion}});
  return to_plain_text(document);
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
  add_result_sections(document, result, {Topic::probe}, with_charts);
  return document;
}

}  // namespace ddpbench
