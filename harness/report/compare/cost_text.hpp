#pragma once

#include <string>
#include <vector>

#include "report/compare/matchups.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// Which machine trains this model for least. Empty unless a price was given.
std::string cheapest_sentence(const Report& report, const Contest& contest);

/// The same for two machines. With no prices, it gives the break-even if their hardware differs.
std::string buying_sentence(const Report& report, const Contest& contest);

/// The hours, cost and energy of a training run, the break-even prices, and what they rest on.
Blocks cost_blocks(const Report& report, const std::vector<Contest>& contests);

/// Warns of each priced machine on which the run left GPUs idle.
std::vector<std::string> idle_gpu_sentences(const std::vector<Contest>& contests);

}  // namespace ddpbench
