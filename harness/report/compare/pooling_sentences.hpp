#pragma once

#include <string>
#include <vector>

#include "report/compare/report.hpp"

namespace ddpbench {

/// What a pooled rate would hide: that its runs come from several hosts or many days, or that
/// copies of a result were left out.
std::vector<std::string> pooling_sentences(const Report& report);

}  // namespace ddpbench
