#include "report/run/finding_blocks.hpp"

#include <fmt/core.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"
#include "report/document/wording.hpp"

namespace ddpbench {

Figure share_of(const Finding& finding, const Result& result) {
  double step_ms = step_ms_of(result);
  // What a watched job does outside its steps can be a finding too, so the whole includes it.
  for (const char* kind : {"epoch_starts", "validation", "checkpoints"}) {
    step_ms += outside_ms_per_step(result, kind);
  }
  return finding.cost_ms && step_ms > 0 ? Figure(*finding.cost_ms / step_ms) : std::nullopt;
}

void add_in_full(std::vector<Block>& blocks, const std::string& title, const Finding& finding) {
  Facts facts;
  facts.add("Evidence", finding.evidence);
  facts.add("Remedy", finding.remedy);
  facts.add("In ddpbench", finding.flags.value_or(""));
  facts.add("In PyTorch", finding.pytorch.value_or(""));
  blocks.insert(blocks.end(), {Heading{title, 3}, facts});
}

std::string describe_finding(const Finding& finding, const Result& result) {
  if (has_cause(finding, kComputeCause)) {
    return findings_of(result).size() > 1 ? "compute: no other finding is known to cost a tenth"
                                          : "compute: no fault was found";
  }
  if (has_cause(finding, kPythonLoaderCause)) {
    return finding.cause + ": PyTorch's DataLoader would be too slow for this training";
  }
  std::string text = finding.cause;
  if (!finding.ranks.empty()) {
    text += (finding.ranks.size() == 1 ? " on rank " : " on ranks ") + ranges_of(finding.ranks);
  }
  if (!finding.cost_ms) return text + ": cost not measured";
  return fmt::format("{}: {} per step ({})", text, quantity(finding.cost_ms, "ms"),
                     percent(share_of(finding, result)));
}

std::vector<Block> finding_blocks(const Result& result) {
  std::vector<Block> blocks;
  for (const Finding& finding : findings_of(result)) {
    add_in_full(blocks, describe_finding(finding, result), finding);
  }
  return blocks;
}

}  // namespace ddpbench
