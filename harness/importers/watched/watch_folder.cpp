#include "importers/watched/watch_folder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "results/io/stored_file.hpp"

namespace ddpbench {
namespace fs = std::filesystem;

fs::path intervals_file(const fs::path& folder, int rank) {
  return folder / kRanksFolder / fmt::format("rank-{}.jsonl", rank);
}

std::vector<RankFacts> read_rank_facts(const fs::path& folder) {
  std::vector<RankFacts> ranks;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder / kRanksFolder, absent)) {
    const fs::path& file = entry.path();
    if (file.filename().string().starts_with("rank-") && file.extension() == ".json") {
      ranks.push_back(read_stored<RankFacts>(file));
    }
  }
  std::ranges::sort(ranks, {}, &RankFacts::rank);
  // A job that restarted on fewer ranks leaves the files of the others behind.
  if (!ranks.empty()) {
    const int world_size = ranks.front().world_size;
    std::erase_if(ranks, [&](const RankFacts& facts) { return facts.rank >= world_size; });
  }
  return ranks;
}

}  // namespace ddpbench
