#include "report/run/engine_text.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "analysis/diagnose/candidates.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/document/wording.hpp"
#include "results/io/workload_migration.hpp"
#include "support/text.hpp"

namespace ddpbench {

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
  return join(parts, ", ") +
         (ran_fused_layers(result)
              ? ""
              : "; stock layers, so not the machine's limit: torch.compile may be faster");
}

std::string describe_ceiling_doubt(const std::vector<const Result*>& runs) {
  std::set<std::string> names;
  for (const Result* run : runs) {
    if (run->ranks.empty() || !(ceiling_rate(*run) || ran_fused_layers(*run))) continue;
    const GpuInfo gpu = model_of(*run, run->ranks.front());
    if (gpu.capability && !gpu.capability->starts_with("9.")) names.insert(gpu.name);
  }
  if (names.empty()) return "";
  return fmt::format(
      "The tuned engine was made for the H100, and has fewer optimisations for the {}. The true "
      "limit there may be higher.",
      listed({names.begin(), names.end()}, 4));
}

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

void add_engine_facts(Facts& facts, const Result& result) {
  if (is_tuned(result)) {
    const std::string parts = describe_tuned_parts(result);
    facts.add("Engine",
              "tuned, which is not PyTorch's speed" + (parts.empty() ? "" : ": " + parts));
  }
  const std::string decoded = describe_decoded({&result});
  if (decoder_of(result) == "reference") return;
  facts.add("Decoder",
            decoder_of(result) + (decoded.empty() ? "" : "; images decoded by: " + decoded));
}

}  // namespace ddpbench
