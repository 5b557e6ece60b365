#pragma once

#include <vector>

#include "report/compare/report.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// A table of every case's findings, then each machine's costliest of each cause in full.
std::vector<Block> finding_blocks(const Report& report);

}  // namespace ddpbench
