#pragma once

#include <string>

#include "report/document.hpp"
#include "report/study.hpp"

namespace ddpbench {

/// Which is faster, by how much, how sure, and why.
Sentences conclusion_of(const Study& study);

/// "faster in 14, no clear difference in 2", or the verdict alone when all share it.
std::string describe_verdicts(const RatioSummary& ratios);

}  // namespace ddpbench
