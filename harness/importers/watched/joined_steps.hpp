#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "ledger/ledger.hpp"
#include "results/schema/watched.hpp"

namespace ddpbench {

/// What decides whether a watched job's step is measured.
struct StepOutline {
  std::int64_t number = 0;
  double step_ms = 0;       ///< On the first rank.
  double data_wait_ms = 0;  ///< On the rank that waited longest.
  double ended_at_s = 0;
  Figure samples;  ///< Of all ranks together.
  Figure tokens;
  std::set<std::string> interruptions;  ///< On any rank.
  bool collectives_match = true;        ///< If not, the ledger has no communication.
};

/// Passes each step that all of these ranks have written to `take`, in constant memory.
void for_each_joined_step(const std::filesystem::path& folder, const std::vector<RankFacts>& ranks,
                          const std::function<void(const StepOutline&, const StepLedger&)>& take);

std::vector<StepOutline> outline_steps(const std::filesystem::path& folder,
                                       const std::vector<RankFacts>& ranks);

}  // namespace ddpbench
