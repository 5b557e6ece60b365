#pragma once

#include <vector>

#include "importers/logs/log_lines.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// One result, without its label and file name, for each table of NVIDIA/nccl-tests in a log.
/// The figures are the out-of-place ones.
std::vector<Result> nccl_tests_results(LogLines lines);

}  // namespace ddpbench
