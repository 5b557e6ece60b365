#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "results/schema/result.hpp"

namespace ddpbench {

/// Step numbers, both included.
struct StepWindow {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

struct MeasuredSteps {
  /// By default, all steps after the warm-up.
  std::optional<StepWindow> window;
  /// Counts the wait at each epoch's start as data wait, so that a remedy for it shows as a gain.
  bool with_epoch_starts = false;
};

using TakeRows = std::function<void(std::span<const StepRow>)>;

/// Fills a result that has `watched` from the raw files in its folder, whether or not the job has
/// ended. It gets no summary if no step was recorded. `take_rows` gets the rows of steps.csv.
void summarise_watched(Result& result, const std::filesystem::path& folder,
                       const MeasuredSteps& choice = {}, const TakeRows& take_rows = {});

}  // namespace ddpbench
