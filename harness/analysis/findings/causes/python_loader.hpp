#pragma once

#include "analysis/findings/cause.hpp"

namespace ddpbench {

/// The finding that PyTorch's DataLoader would starve a Python job, if it would. The result is a
/// run, or one of the command `loader`, with its headroom filled in.
Findings detect_python_loader(const Result& result);

/// Where ddpbench's own loader is a costly finding already, that one gets the DataLoader's rate in
/// its evidence, and `python_loader` is dropped.
void merge_python_loader(Findings& findings, const Result& result);

}  // namespace ddpbench
