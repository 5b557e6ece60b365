#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// "loader on ranks 0-7: 120 ms per step (57%)"
std::string describe_finding(const Finding& finding, const Result& result);

/// "The data loader is too slow", with a hedge where a log does not prove it.
std::string headline_of(const Finding& finding, const Result& result);
/// The same with its ranks and its cost, as the answer to a reader.
std::string finding_in_sentences(const Finding& finding, const Result& result);

/// Each finding of one result that has something to act on, with its evidence and remedy.
std::vector<Block> finding_blocks(const Result& result);

/// The finding's cost as a share of the step.
Figure share_of(const Finding& finding, const Result& result);
/// Adds a heading, the evidence and the remedy.
void add_in_full(std::vector<Block>& blocks, const std::string& title, const Finding& finding);

}  // namespace ddpbench
