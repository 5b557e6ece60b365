#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

// What `diagnose` found.
namespace ddpbench {

/// The bottleneck, the best remedy and the ceiling; nothing for a result without a diagnosis.
std::vector<std::string> diagnosis_conclusions(const Result& result);

/// For these, the result must have a diagnosis.
Blocks waterfall_blocks(const Result& result);
Blocks remedy_blocks(const Result& result);
Blocks ceiling_blocks(const Result& result);
/// The experiments that ran, and those that were skipped.
Blocks experiment_blocks(const Result& result);

}  // namespace ddpbench
