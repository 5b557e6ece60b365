#pragma once

#include <filesystem>
#include <vector>

#include "results/schema/result.hpp"
#include "results/schema/watched.hpp"

namespace ddpbench {

/// Gives a watched job's result its ranks, machine, software, label and the machine's warnings.
void describe_watched_hosts(Result& result, const std::filesystem::path& folder,
                            const std::vector<RankFacts>& ranks);

}  // namespace ddpbench
