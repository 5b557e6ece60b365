#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// The parts of result.json that describe another tool's log.
namespace ddpbench {

/// The step times that a log's steady lines print. Most tools print one step in many, so these are
/// a sample, and their mean can lie far below the mean of all steps.
struct PrintedSteps {
  std::int64_t count = 0;
  std::int64_t steps_each = 1;  ///< Above 1 where a line prints the mean of that many steps.
  double mean_ms = 0;
  double min_ms = 0;
  double p25_ms = 0;
  double p50_ms = 0;
  double max_ms = 0;
  Figure deviation_ms;  ///< The standard deviation; null for one value.
  Figure data_ms;       ///< The mean data time of the same steps.
};

/// The time that the first steps of an epoch take beyond ordinary steps, from the second epoch on.
struct EpochStarts {
  int count = 0;
  double seconds_each = 0;
  Figure data_seconds_each;  ///< The part of it that the log times as data wait.
  double cost_ms = 0;        ///< Spread over the steps of an epoch. step_ms.mean includes it.
};

/// What a log says beyond the summary. The steady step and data times are the summary's
/// step_ms.mean and data_wait_ms.mean; start-up is in the result's startup_s and warmup.
struct ImportedLog {
  std::string file;  ///< Without its folder.
  /// timm, pytorch_example, apex, torchvision, deep_learning_examples, mlperf, nccl_tests or
  /// nvidia_smi_topo. The general reader gives the tool's name where it knows it, or step_log.
  std::string format;
  std::optional<int> run;  ///< From 1, where the file holds several runs.
  std::optional<std::int64_t> step_lines;
  std::optional<int> logging_ranks;  ///< How many ranks print step lines.
  std::optional<int> epochs;
  std::optional<std::int64_t> first_step;  ///< As the log numbers it, in the first epoch.
  std::optional<std::int64_t> last_step;   ///< In the last epoch.
  std::optional<std::int64_t> steps_per_epoch;
  Figure running_step_ms;  ///< The last running mean printed, which may include start-up.
  Figure running_data_ms;
  /// The steady means without their first fifth and each epoch's first 10 steps, where start-up
  /// may linger; the highest among the ranks that log.
  Figure late_step_ms;
  Figure late_data_ms;
  std::optional<PrintedSteps> printed;
  std::optional<std::int64_t> overflow_lines;  ///< Apex's notes of a skipped update.
  Figure images_per_s_per_rank;  ///< Where the log gives a rank's batch but not the global one.
  /// Fields of `summary` or `collectives` that the log does not state but its figures imply.
  std::vector<std::string> inferred;
  std::vector<std::string> given;  ///< Fields of the summary that the user's flags set.
  /// What the general reader took as the step, epoch, time, clock, data time and batch.
  std::map<std::string, std::string> fields;
  /// Lines that start like a step line or a table's row, but could not be read.
  std::optional<std::int64_t> unread_lines;
  /// Intervals between two lines that are left out, as they hold validation or a checkpoint.
  std::optional<std::int64_t> paused_intervals;
  std::optional<EpochStarts> epoch_starts;
  Figure time_to_target_s;  ///< MLPerf's score: from run_start to a successful run_stop.
};

}  // namespace ddpbench
