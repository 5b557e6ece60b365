#pragma once

#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"

namespace ddpbench {

/// What a reader wants to know of one result, in a few plain sentences: how fast it ran, and what
/// holds it back. `side` holds that result alone.
std::vector<std::string> answer_on(const Side& side);

}  // namespace ddpbench
