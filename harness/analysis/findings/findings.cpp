#include "analysis/findings/findings.hpp"

#include <algorithm>
#include <iterator>

#include "analysis/findings/causes/compute.hpp"
#include "analysis/findings/causes/python_loader.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// Whether the result has steps, and their times say what the job's parts cost.
bool has_step_costs(const Result& result) {
  return step_ms_of(result) > 0 && result.source != Source::predicted &&
         !has_caveat(result, "shared_gpu") && !has_caveat(result, "gpu_not_traced");
}

Findings without_foreign_flags(Findings findings, const Result& result) {
  if (is_own_run(result)) return findings;
  for (Finding& finding : findings) finding.flags.reset();
  return findings;
}

}  // namespace

bool is_minor(const Finding& finding, const Result& result) {
  const Cause& cause = cause_of(finding);
  return finding.cost_ms ? *finding.cost_ms < cause.minor_below_share * step_ms_of(result)
                         : cause.minor_without_cost;
}

Findings detect_causes(const Result& result) {
  Findings findings;
  if (!has_step_costs(result)) return findings;
  for (const Cause* cause : all_causes()) {
    if (cause->detect == nullptr) continue;
    std::ranges::move(cause->detect(result), std::back_inserter(findings));
  }
  return findings;
}

Findings finish_findings(Findings findings, const Result& result) {
  merge_python_loader(findings, result);
  for (Finding& finding : findings) {
    const std::string_view why_no_cost = cause_of(finding).why_no_cost;
    if (!finding.cost_ms && !why_no_cost.empty()) finding.evidence.append(" ").append(why_no_cost);
  }
  const auto weight = [&](const Finding& finding) {
    return std::pair{!is_minor(finding, result), finding.cost_ms};
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return weight(a) > weight(b); });
  const bool nothing_costly = findings.empty() || is_minor(findings.front(), result);
  if (nothing_costly && has_step_costs(result) && has_ledger(result)) {
    findings.insert(findings.begin(), compute_finding(result));
  }
  return without_foreign_flags(std::move(findings), result);
}

Findings find_causes(const Result& result) {
  return finish_findings(detect_causes(result), result);
}

Findings findings_of(const Result& result) {
  return result.findings.empty() ? find_causes(result)
                                 : without_foreign_flags(result.findings, result);
}

}  // namespace ddpbench
