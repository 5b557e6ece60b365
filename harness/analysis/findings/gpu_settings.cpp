#include "analysis/findings/gpu_settings.hpp"

#include <fmt/core.h>

#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {

bool gpu_sets_the_pace(const Result& result) {
  return computes_on_gpu(result) && host_bound_ranks(result).empty();
}

Findings advise_on_passes(const Cause& cause, const Result& result, std::string_view how,
                          const Settings& changes) {
  const double passes_ms = part_ms(result, Part::forward) + part_ms(result, Part::backward);
  if (!gpu_sets_the_pace(result) || passes_ms < step_ms_of(result) / 2) return {};
  Finding finding = new_finding(cause, result);
  finding.evidence = fmt::format("Forward and backward take {:.1f} ms of each {:.1f} ms step, {}.",
                                 passes_ms, step_ms_of(result), how);
  recommend(finding, changes);
  return {finding};
}

}  // namespace ddpbench
