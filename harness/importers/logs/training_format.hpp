#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "results/schema/parts.hpp"
#include "support/setting.hpp"

namespace ddpbench {

struct Position {
  std::int64_t epoch = 0;
  std::int64_t step = 0;

  auto operator<=>(const Position&) const = default;
};

struct TrainingFormat;

/// Half the last digit of a time printed with three decimals.
inline constexpr double kTimeRoundingS = 0.0005;

/// What is left of the lines just before a step line, when a long log was thinned.
struct FoldedLines {
  std::int64_t lines = 0;
  std::int64_t epochs = 0;  ///< Whole epochs among them, of which no time is kept.
  std::int64_t steps = 0;   ///< From the line that was kept before them, to the last of them.
  double seconds = 0;       ///< The sum of their step times, each times its steps.
  double data_s = 0;
};

/// A line that reports a training step. Times are in seconds.
struct StepLine {
  const TrainingFormat* format = nullptr;
  std::size_t index = 0;  ///< Among the log's lines.
  std::optional<int> rank;

  // What the line prints.
  Position at;
  std::int64_t steps_per_epoch = 0;  ///< 0 where it is not printed.
  Figure step_s;
  Figure data_s;
  Figure rate;
  Figure mean_step_s;
  Figure mean_data_s;
  Figure mean_rate;
  Figure compute_rate;  ///< The rate without the data wait.
  Figure clock_s;       ///< The format's own time stamp, or the time left.
  Figure stamp_s;       ///< Any time stamp. It may be a time of day.
  double stamp_rounding_s = 0;
  double mean_rounding_s = kTimeRoundingS;  ///< How far a running mean may be off.
  std::int64_t batch = 0;                   ///< 0 where it is not printed.
  bool after_pause = false;  ///< Validation or a checkpoint lies between it and the line before.
  FoldedLines folded;

  // What the format's `tally` works out.
  std::int64_t done = 0;         ///< Steps of this epoch so far.
  std::int64_t covers = 1;       ///< How many steps step_s and data_s are the mean of.
  std::int64_t data_covers = 0;  ///< Set where data_s is a window that may reach back to start-up.
  Figure total_s;                ///< The epoch's time so far.
  Figure total_data_s;
  double rounding_s = 0;  ///< How far total_s may be off.
  double data_rounding_s = 0;
  bool from_start = true;  ///< False where total_s counts from the first line instead.
};

/// What a run's other lines state, and what its step lines imply.
struct RunFacts {
  Settings config;
  std::optional<std::int64_t> world_size;
  std::optional<std::int64_t> batch_size;  ///< Per rank.
  std::optional<std::int64_t> global_batch;
  bool batch_inferred = false;
  std::map<std::int64_t, double> epoch_data_s;
  std::optional<std::int64_t> accumulation;     ///< Batches per update.
  std::optional<std::int64_t> effective_batch;  ///< Over all ranks, per update.
  std::optional<std::int64_t> sequence_length;
  std::optional<std::int64_t> tokens_per_step;
  bool batches_differ = false;    ///< Several batch sizes are stated, as for two loaders.
  bool batch_unlabelled = false;  ///< The step lines print batch_size, but not whose it is.
  std::string unit = "images";

  bool operator==(const RunFacts&) const = default;
};

/// One tool's way of logging.
struct TrainingFormat {
  std::string_view name;
  std::optional<StepLine> (*parse_step)(std::string_view line);
  /// Whether the tool prints this line once, before a run's steps.
  bool (*is_banner)(std::string_view line);
  void (*read_facts)(std::string_view line, RunFacts& facts);
  /// Adds the batch size, if all the step lines of a run imply one. May be null.
  void (*infer_batch)(std::span<const StepLine> run, RunFacts& facts);
  /// Completes the lines that one rank printed in one epoch, which are in order.
  void (*tally)(std::span<StepLine> epoch, const RunFacts& facts);
  /// Whether the time stamps decide where they contradict the script's own timer.
  bool trusts_stamps = false;
};

extern const TrainingFormat kTimm;
extern const TrainingFormat kPytorchExample;
extern const TrainingFormat kApex;
extern const TrainingFormat kTorchvision;
extern const TrainingFormat kDeepLearningExamples;
/// The general reader's. It has no parse_step.
extern const TrainingFormat kStepLog;

using TrainingFormats = std::span<const TrainingFormat* const>;

}  // namespace ddpbench
