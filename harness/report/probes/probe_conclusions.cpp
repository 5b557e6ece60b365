#include "report/probes/probe_conclusions.hpp"

#include "analysis/findings/cause.hpp"
#include "report/document/wording.hpp"
#include "report/probes/hardware_text.hpp"
#include "report/probes/probe_parts.hpp"
#include "report/probes/topology_blocks.hpp"

namespace ddpbench {

std::vector<std::string> probe_conclusions(const Result& result) {
  if (result.prediction) return prediction_conclusions(*result.prediction);
  if (result.loader_study) {
    std::vector<std::string> all = loader_conclusions(*result.loader_study);
    for (const Finding& finding : result.findings) {
      if (!has_cause(finding, kPythonLoaderCause)) continue;
      all.push_back("So a Python job would wait for its data. " + finding.remedy);
    }
    return all;
  }
  if (is_hardware_test(result)) return hardware_conclusions(result);
  if (result.collectives) return link_conclusions(*result.collectives);
  if (result.imported && result.imported->time_to_target_s) {
    return {"The run reached its target in " + quantity(result.imported->time_to_target_s, "s") +
            "."};
  }
  return describe_topology(result.machine);
}

}  // namespace ddpbench
