#pragma once

#include <string>
#include <vector>

#include "report/compare/report.hpp"

namespace ddpbench {

/// The conclusion's sentences on what holds the machines back: stalls, and the costliest findings.
std::vector<std::string> cause_sentences(const Report& report);

}  // namespace ddpbench
