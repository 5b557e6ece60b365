#pragma once

#include <map>
#include <string>
#include <string_view>

#include "results/schema/result.hpp"

namespace ddpbench {

/// Every caveat by name, with its explanation.
const std::map<std::string_view, std::string_view>& known_caveats();

/// One sentence on what a caveat means for the figures; empty for a name from a later version.
std::string_view explain_caveat(std::string_view caveat);

bool has_caveat(const Result& result, std::string_view caveat);
/// Adds a caveat once. Throws std::logic_error for a name that has no explanation.
void add_caveat(Result& result, std::string_view caveat);

}  // namespace ddpbench
