#pragma once

#include <optional>

#include "analysis/findings/stalls.hpp"

namespace ddpbench {

/// find_stalls for a result that was imported from a log, and so has no ledger.
std::optional<Stalls> find_log_stalls(const Result& result);

}  // namespace ddpbench
