#include "report/run/engine_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/findings/run_facts.hpp"
#include "report/compare/case_tables.hpp"
#include "report/document/wording.hpp"
#include "results/io/workload_migration.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string describe_tuned_parts(const Result& result) {
  static const std::map<std::string, std::string> words = {{"layers", "fused layers"},
                                                           {"products", "folded products"},
                                                           {"graph", "CUDA graph"},
                                                           {"optimizer", "fused optimizer"}};
  if (!result.tuned_parts) return "";
  std::vector<std::string> parts;
  for (const std::string& part : *result.tuned_parts) {
    parts.push_back(words.contains(part) ? words.at(part) : part);
  }
  const bool layers =
      std::count(result.tuned_parts->begin(), result.tuned_parts->end(), "layers") > 0;
  return join(parts, ", ") + (layers ? "" : "; stock layers");
}

/// Empty where nothing is decoded.
std::string decoder_of(const Result& result) {
  const bool decodes = setting_of(result, "data") != "synthetic" && !traits_of(result).own_data;
  return decodes ? setting_of(result, "decoder") : "";
}

std::string describe_decoded(const std::vector<const Result*>& runs) {
  const auto images = decoded_images(runs);
  if (!images) return "";
  return fmt::format("{} hardware, {} CUDA, {} CPU", whole(images->hardware), whole(images->cuda),
                     whole(images->cpu));
}

}  // namespace

void add_engine_facts(Facts& facts, const Result& result) {
  if (is_tuned(result)) {
    const std::string parts = describe_tuned_parts(result);
    facts.add("Engine",
              "tuned, which is not PyTorch's speed" + (parts.empty() ? "" : ": " + parts));
  }
  const std::string decoded = describe_decoded({&result});
  facts.add("Decoder",
            decoder_of(result) + (decoded.empty() ? "" : "; images decoded by: " + decoded));
}

Table engine_table(const std::vector<Side>& sides) {
  Table table{
      {text_column("machine"), text_column("case"), text_column("engine"),
       text_column("tuned parts"), text_column("decoder"), text_column("images decoded by")},
      {},
      true};
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      const Result& run = group.first();
      const std::string decoder = decoder_of(run);
      const bool as_pytorch = !is_tuned(run) && (decoder.empty() || decoder == "reference");
      if (group.runs.empty() || as_pytorch) continue;
      table.add({machine_cell(sides, side), group.name, setting_of(run, "engine"),
                 describe_tuned_parts(run), decoder, describe_decoded(group.runs)});
    }
  }
  return table;
}

}  // namespace ddpbench
