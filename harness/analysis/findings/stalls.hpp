#pragma once

#include <optional>
#include <string>

#include "analysis/findings/cause.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Steady time in which the devices most likely stood idle. It is also shown as a finding.
struct Stalls {
  double lost_share = 0;  ///< Of the mean step, 0 to 1.
  double cost_ms = 0;     ///< Per step.
  /// The rate without the stalls; null where the figures cannot support one.
  Figure reachable_samples_per_s;
  /// Workers that fill the cores also slow the thread that launches the GPU's work. That loss lies
  /// outside the stalls, so the rate may be far too low.
  bool may_reach_more = false;
  const Cause* cause = &kLoaderCause;  ///< As in the finding; for a log, the loader or unknown.
  bool proven = false;   ///< The cause was timed, rather than inferred from uneven steps.
  std::string evidence;  ///< Whole sentences.
  std::string remedy;
  std::optional<std::string> pytorch;  ///< The remedy as code, where it is not more workers.
};

/// Stalls of that cost, with the loader as their cause.
Stalls stalls_costing(double cost_ms, double step_ms);

/// The rate if a step took that long; null where the batch is unknown.
Figure rate_at_step(const Summary& summary, double step_ms);

/// Finds stalls that cost a tenth of the steady time or more, in a measured or imported result.
std::optional<Stalls> find_stalls(const Result& result);

}  // namespace ddpbench
