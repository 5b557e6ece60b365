#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "results/schema/watched.hpp"

// The raw files in the folder of a watched job. docs/reference.md describes them.
namespace ddpbench {

inline constexpr const char* kRanksFolder = "ranks";
inline constexpr const char* kHostsFolder = "hosts";

std::filesystem::path intervals_file(const std::filesystem::path& folder, int rank);

/// The ranks that have written, by rising rank. Throws InputError for a damaged file.
std::vector<RankFacts> read_rank_facts(const std::filesystem::path& folder);

}  // namespace ddpbench
