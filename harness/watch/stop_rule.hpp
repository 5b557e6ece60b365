#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "importers/watched/watched_result.hpp"

namespace ddpbench {

/// When a watched job has been measured for long enough: once it has both of these.
struct StopRule {
  std::int64_t steps = 0;
  double seconds = 0;
  bool whole_rounds = false;  ///< Whether to go on until the loader's last round is complete.
};

struct StopPlan {
  StepWindow window;       ///< The steps to measure.
  std::int64_t last_step;  ///< Far enough ahead for every rank to hear of it in time.
};

/// Nothing while the job in this folder has not yet met the rule.
std::optional<StopPlan> plan_stop(const std::filesystem::path& folder, const StopRule& rule,
                                  bool with_epoch_starts);

}  // namespace ddpbench
