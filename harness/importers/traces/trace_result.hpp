#pragma once

#include <cstdint>
#include <vector>

#include "importers/traces/joined_ranks.hpp"
#include "importers/traces/traces.hpp"

namespace ddpbench {

/// `ranks` are as join_rank_readings leaves them. The result has no label yet.
StoredResult make_trace_result(std::vector<RankReading> ranks, const ImportOptions& options,
                               std::int64_t files);

}  // namespace ddpbench
