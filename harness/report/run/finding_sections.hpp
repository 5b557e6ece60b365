#pragma once

#include <string>
#include <vector>

#include "report/compare/study.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// "loader on ranks 0-7: 120 ms per step (57%)"
std::string describe_finding(const Finding& finding, const Result& result);

/// Each finding of one result, with its evidence and remedy.
std::vector<Block> finding_blocks(const Result& result);

/// A table of every case's findings, then each machine's costliest of each cause in full.
std::vector<Block> finding_blocks(const Study& study);

}  // namespace ddpbench
