#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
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
  Figure clock_s;       ///< A time stamp, or the time left.

  // What the format's `tally` works out.
  std::int64_t done = 0;    ///< Steps of this epoch so far.
  std::int64_t covers = 1;  ///< How many steps step_s and data_s are the mean of.
  Figure total_s;           ///< The epoch's time so far.
  Figure total_data_s;
  double rounding_s = 0;   ///< How far total_s may be off.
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
};

extern const TrainingFormat kTimm;
extern const TrainingFormat kPytorchExample;
extern const TrainingFormat kApex;
extern const TrainingFormat kTorchvision;
extern const TrainingFormat kDeepLearningExamples;

}  // namespace ddpbench
