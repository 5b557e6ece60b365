#pragma once

#include <string>

#include "analysis/comparison.hpp"

// Sentences on one machine. Those for a side that holds only a table of collectives are empty.
namespace ddpbench {

/// Its highest rate, and where that step goes.
std::string summary_of(const Side& side);
/// Its speed against the baseline, how sure that is, and the parts that make the gap.
std::string verdict_on(const Comparison& comparison);

/// "faster in 14, no clear difference in 2", or the verdict alone when all share it.
std::string describe_verdicts(const RatioSummary& ratios);
/// The side's name, with the case's if it has several.
std::string named(const Side& side, const Case& group);

}  // namespace ddpbench
