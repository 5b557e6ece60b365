#pragma once

#include "analysis/findings/cause.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What slows a run down, from its measurements alone, the costliest first. A run with a ledger and
/// nothing wrong gets `compute`. Ranks that share a GPU, a prediction and a result without steps
/// get nothing.
Findings find_causes(const Result& result);

/// The stored findings, or find_causes where there are none. Only a result of `run` keeps `flags`:
/// the user's own job does not take ddpbench's flags.
Findings findings_of(const Result& result);

/// The two halves of find_causes. `diagnose` corrects the costs between them.
Findings detect_causes(const Result& result);
/// Puts the costliest first, then those whose cost is unknown, then the minor ones. `compute` leads
/// if only minor ones remain.
Findings finish_findings(Findings findings, const Result& result);

/// Whether a finding costs too little to be the verdict: for most causes, under a tenth of the
/// step.
bool is_minor(const Finding& finding, const Result& result);

}  // namespace ddpbench
