#include "config/foreign_names.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace ddpbench {

std::optional<OwnName> own_name_for(std::string_view foreign) {
  static const std::vector<std::pair<std::string_view, OwnName>> names = {
      {"model model-name arch architecture a net network", {"workload"}},
      {"amp use-amp native-amp apex-amp autocast mixed-precision half", {"precision", "amp"}},
      {"fp16", {"precision", "fp16"}},
      {"bf16", {"precision", "bf16"}},
      {"fp32 tf32 no-amp", {"precision", "fp32"}},
      {"dtype amp-dtype", {"precision"}},
      {"b bs batch", {"batch-size"}},
      {"j num-workers", {"workers"}},
      {"data-dir data-path data-root dataset", {"data"}},
      {"synthetic dummy no-loader", {"data", "synthetic"}},
      {"img-size input-size resolution", {"image-size"}},
      {"seq-len seq-length max-seq-length block-size context-length", {"sequence-length"}},
      {"n-layer num-layers num-hidden-layers", {"transformer-layers"}},
      {"n-embd hidden-size", {"transformer-width"}},
      {"learning-rate", {"lr"}},
      {"iters iterations max-steps num-steps", {"steps"}},
      {"grad-accum-steps gradient-accumulation-steps", {"accumulate"}},
      {"gpus num-gpus nproc nproc-per-node n", {"np"}},
      {"o output output-dir", {"out"}},
      {"json", {"format", "json"}},
      {"csv", {"format", "csv"}},
      {"html", {"format", "html"}},
      {"v", {"verbose"}}};
  std::string name = lower(trim(foreign));
  std::ranges::replace(name, '_', '-');
  name.erase(0, name.find_first_not_of('-'));
  for (const auto& [others, own] : names) {
    if (std::ranges::count(split(others, ' '), name) > 0) return own;
  }
  return std::nullopt;
}

}  // namespace ddpbench
