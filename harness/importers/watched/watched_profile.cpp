#include "importers/watched/watched_profile.hpp"

#include <fmt/core.h>

#include "importers/traces/traces.hpp"
#include "importers/watched/watch_folder.hpp"
#include "support/errors.hpp"

namespace ddpbench {

void add_watched_profile(Result& result, const std::filesystem::path& folder) {
  const auto warn = [&](std::string_view why) {
    result.warnings.push_back(fmt::format("--profile gave no kernel tables: {}.", why));
  };
  std::vector<std::filesystem::path> files;
  for (const RankFacts& rank : read_rank_facts(folder)) {
    if (rank.traced != "written") {
      return warn(
          rank.traced.value_or(fmt::format("rank {} ended before it was traced", rank.rank)));
    }
    files.push_back(folder / "traces" / fmt::format("rank{}.pt.trace.json", rank.rank));
  }
  try {
    result.profile = std::make_shared<Profile>(profile_of_traces(files));
  } catch (const InputError& error) {
    warn(error.what());
  }
}

}  // namespace ddpbench
