#include "report/probes/probe_conclusions.hpp"

#include "report/probes/probe_parts.hpp"

namespace ddpbench {

std::vector<std::string> probe_conclusions(const Result& result) {
  if (result.prediction) return prediction_conclusions(*result.prediction);
  if (result.loader_study) return loader_conclusions(*result.loader_study);
  if (result.collectives) return link_conclusions(*result.collectives);
  return {};
}

}  // namespace ddpbench
