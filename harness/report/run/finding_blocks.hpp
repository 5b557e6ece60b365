#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// "loader on ranks 0-7: 120 ms per step (57%)"
std::string describe_finding(const Finding& finding, const Result& result);

/// Each finding of one result, with its evidence and remedy.
std::vector<Block> finding_blocks(const Result& result);

/// The finding's cost as a share of the step.
Figure share_of(const Finding& finding, const Result& result);
/// Adds a heading, the evidence and the remedy.
void add_in_full(std::vector<Block>& blocks, const std::string& title, const Finding& finding);

}  // namespace ddpbench
