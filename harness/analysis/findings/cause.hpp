#pragma once

#include <string_view>
#include <vector>

#include "analysis/findings/cause_list.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

using Findings = std::vector<Finding>;

/// The stage of `diagnose`'s waterfall that holds a cause's time.
enum class Stage {
  none,     ///< No experiment measures it.
  compute,  ///< One device's own step. The cause costs what its remedy gains.
  other_ranks,
  allreduce,
  sync_bn,
  data
};

/// One thing that can slow a job down. Each is defined in causes/, and listed in cause_list.hpp.
struct Cause {
  std::string_view name;      ///< As results store it.
  std::string_view headline;  ///< A plain sentence without its full stop: "The batch is small".
  /// Gives nothing for a result that it does not apply to. The result has measured steps, but may
  /// come from any producer. Null for a cause that another cause's detector reports.
  Findings (*detect)(const Result&) = nullptr;
  Stage stage = Stage::none;
  bool advice = false;  ///< A setting worth trying, rather than a fault.
  /// A finding that costs less than this share of the step is minor: `compute` ranks above it.
  double minor_below_share = kAlarmShare;
  /// A finding whose cost is unknown then counts as minor too.
  bool minor_without_cost = false;
  std::string_view in_prose;  ///< Completes "the cause is ...". By default, the name does.
  std::string_view remedy;    ///< What new_finding starts with.
  /// A sentence that ends the evidence of a finding whose cost is unknown.
  std::string_view why_no_cost;
};

#define DDPBENCH_DECLARE_CAUSE(name) extern const Cause name;
DDPBENCH_CAUSES(DDPBENCH_DECLARE_CAUSE)
#undef DDPBENCH_DECLARE_CAUSE

/// In the order of the list.
const std::vector<const Cause*>& all_causes();

/// A name that only a newer version knows gives kUnknownCause.
const Cause& cause_named(std::string_view name);
inline const Cause& cause_of(const Finding& finding) { return cause_named(finding.cause); }
inline bool has_cause(const Finding& finding, const Cause& cause) {
  return finding.cause == cause.name;
}

/// A finding on all ranks, with the cause's remedy, and no cost or evidence yet.
Finding new_finding(const Cause& cause, const Result& result);

/// Those of `suspects` that cost a tenth of the step or more.
Findings keep_costly(Findings suspects, const Result& result);

}  // namespace ddpbench
