#pragma once

#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// The four timers side by side, and why they differ. The result must have `timers`.
std::vector<Block> timer_blocks(const Result& result);

}  // namespace ddpbench
