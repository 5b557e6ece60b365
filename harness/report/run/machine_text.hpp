#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// The inventory of every host, the software, and what looks wrong.
std::string render_machine_text(const Machine& machine, const Software& software,
                                const std::vector<std::string>& warnings);

/// The inventory in one line per property, for setting machines side by side. Values that differ
/// between runs, hosts or GPUs are all listed.
Facts machine_summary(const std::vector<const Result*>& runs);

}  // namespace ddpbench
