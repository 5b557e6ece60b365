#pragma once

#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// `throttling` and `link`, from the GPUs' telemetry during the measured steps.
std::vector<Finding> hardware_findings(const Result& result);

/// `host_bound`, `batch_size`, `precision` and `layout`: what keeps a GPU from its own speed.
std::vector<Finding> setting_findings(const Result& result);

/// A finding of one of those causes on all ranks, with its remedy in words and no evidence yet.
Finding setting_finding(const Result& result, const std::string& cause);

}  // namespace ddpbench
