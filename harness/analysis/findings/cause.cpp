#include "analysis/findings/cause.hpp"

#include <string>

#include "analysis/findings/run_facts.hpp"

namespace ddpbench {

const std::vector<const Cause*>& all_causes() {
#define DDPBENCH_CAUSE_ADDRESS(name) &(name),
  static const std::vector<const Cause*> causes = {DDPBENCH_CAUSES(DDPBENCH_CAUSE_ADDRESS)};
#undef DDPBENCH_CAUSE_ADDRESS
  return causes;
}

const Cause& cause_named(std::string_view name) {
  for (const Cause* cause : all_causes()) {
    if (cause->name == name) return *cause;
  }
  return kUnknownCause;
}

Finding new_finding(const Cause& cause, const Result& result) {
  return {.cause = std::string(cause.name),
          .ranks = all_ranks(result),
          .remedy = std::string(cause.remedy)};
}

Findings keep_costly(Findings suspects, const Result& result) {
  std::erase_if(suspects, [&](const Finding& suspect) {
    return suspect.cost_ms < kAlarmShare * step_ms_of(result);
  });
  return suspects;
}

}  // namespace ddpbench
