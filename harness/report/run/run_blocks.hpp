#pragma once

#include <string>
#include <vector>

#include "analysis/findings/stalls.hpp"
#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What was run. Settings at their defaults are left out.
Facts run_identity(const Result& result);
/// What qualifies the figures. A caveat starts with its stored name if `with_names` is set.
Sentences run_warnings(const Result& result, bool with_names = true);
/// The rate, the step time, and what communication, data and memory take.
Facts key_figures(const Result& result);
/// All other figures, apart from the ledger.
void add_run_figures(Document& document, const Result& result);

/// "name: what it means".
std::string describe_caveat(const std::string& caveat);
/// "about 900 UNIT or more", for stalls that have a reachable rate. The unit may be empty.
std::string describe_reachable_rate(const Stalls& stalls, const std::string& unit);
/// "SUBJECT loses 57% of its time...", and the rate without them.
std::string describe_stalls(const std::string& subject, const Stalls& stalls, const Result& run);

/// The loader's headroom and a DataLoader's. Empty for a result that has neither.
Facts headroom_facts(const Result& result);

}  // namespace ddpbench
