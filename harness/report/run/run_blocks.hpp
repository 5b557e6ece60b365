#pragma once

#include <string>
#include <vector>

#include "analysis/findings/stalls.hpp"
#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What was run, what qualifies its figures, and the figures.
Facts run_identity(const Result& result);
Sentences run_warnings(const Result& result);
void add_run_figures(Document& document, const Result& result);

/// "name: what it means".
std::string describe_caveat(const std::string& caveat);
/// "SUBJECT loses 57% of its time...", and the rate without them.
std::string describe_stalls(const std::string& subject, const Stalls& stalls, const Result& run);

/// The loader's headroom and a DataLoader's. Empty for a result that has neither.
Facts headroom_facts(const Result& result);

}  // namespace ddpbench
