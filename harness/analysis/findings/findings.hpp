#pragma once

#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What slows a run down, from its measurements alone. A measured run with nothing wrong gets
/// `compute`. Ranks that share a GPU, a prediction and a result without steps get nothing.
std::vector<Finding> find_causes(const Result& result);

/// The stored findings, or find_causes where there are none.
std::vector<Finding> findings_of(const Result& result);
/// The repeat in the middle by time lost, so that one odd repeat decides nothing; null for none.
const Result* typical_run(const Case& measured);

/// Puts the costliest first, then those whose cost is not measured, then the slight ones; `compute`
/// leads if nothing but slight ones remain.
void rank_findings(std::vector<Finding>& findings, const Result& result);

/// A finding of `allreduce` or `sync_bn` with the ledger's evidence, whatever its cost.
Finding allreduce_finding(const Result& result);
Finding sync_bn_finding(const Result& result);

}  // namespace ddpbench
