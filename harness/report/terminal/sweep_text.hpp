#pragma once

#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// A row per case over its repeats, then the runs that did not complete and the skipped cases.
std::string render_sweep_text(const std::vector<Result>& results,
                              const std::vector<SkippedCase>& skipped);

}  // namespace ddpbench
