#pragma once

#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// For the progress: "fp16, no loader" for the case "precision=fp16,data=synthetic".
std::string describe_sweep_case(const std::string& name, const Settings& settings,
                                bool reads_images);

/// A row per case over its repeats, the runs that did not complete, the skipped cases, and the
/// answer.
std::string render_sweep_text(const std::vector<Result>& results,
                              const std::vector<SkippedCase>& skipped);

}  // namespace ddpbench
