#pragma once

#include <string>

#include "analysis/findings/run_facts.hpp"

namespace ddpbench {

/// "images/s", "sequences/s" or "samples/s".
inline std::string rate_unit(const Result& result) { return unit_of(result) + "/s"; }

}  // namespace ddpbench
