#pragma once

#include <optional>
#include <vector>

#include "importers/logs/failure.hpp"
#include "importers/logs/log_lines.hpp"
#include "importers/logs/training_format.hpp"

namespace ddpbench {

/// What a log holds beside its step lines.
struct LogText {
  LogLines lines;           ///< Those with settings, banners and errors.
  TrainingFormats formats;  ///< Whose banners count.
};

/// One start of a training script.
struct TrainingRun {
  const TrainingFormat* format = nullptr;
  LogLines lines;               ///< Its part of the log, up to its last step.
  LogLines closing;             ///< What follows, which may reach into the next run's header.
  std::vector<StepLine> steps;  ///< Of all ranks, in the log's order. None after an early crash.
  std::optional<Failure> failure;
  std::size_t joined_blocks = 1;  ///< Above 1 where its ranks wrote their output one after another.
};

/// The positions in `steps` at which runs start, in order. It tells a restart from ranks that print
/// the same steps.
std::vector<std::size_t> find_starts(const LogText& log, const std::vector<StepLine>& steps);

/// Stops once it has more than kMostRuns.
std::vector<TrainingRun> find_training_runs(const LogText& log, const std::vector<StepLine>& steps);

/// A run's step lines in order, for each rank that prints. Steps that some of them left out are
/// dropped. Untagged ranks are told apart by their running data time, which is right for their sum.
std::vector<std::vector<StepLine>> lines_by_rank(std::vector<StepLine> steps);

}  // namespace ddpbench
