#pragma once

#include <optional>
#include <string>

#include "results/schema/result.hpp"
#include "results/schema/watched.hpp"

// Questions about the result of `watch`. For any other result they give null or 0.
namespace ddpbench {

const WatchedLoader* dataloader_of(const Result& result);

/// Whether its workers turn bytes into floats, which its GPU could do instead.
bool may_normalize_on_gpu(const Result& result);

/// One of `outside_steps_s`, shared out over all the steps that the job took.
double outside_ms_per_step(const Result& result, std::string_view kind);

/// Epoch starts, validation and checkpoints together.
double outside_ms_per_step(const Result& result);

/// Whether validation and checkpoints take enough of its time to be a finding.
bool is_often_interrupted(const Result& result);

struct WorkerCounts {
  std::int64_t needed = 0;       ///< To keep up, if each worker keeps its pace.
  std::int64_t with_a_core = 0;  ///< As many of those as the rank has cores for.
};
/// For a DataLoader that keeps the job waiting for `wait_ms` a step.
WorkerCounts workers_to_keep_up(const Result& result, double wait_ms);

/// Adds the DataLoader's settings to a finding on data wait, and the line to change.
void explain_dataloader(Finding& finding, const Result& result);

/// A finding of `loader` for the wait at the start of each epoch, whatever its cost.
std::optional<Finding> epoch_start_finding(const Result& result);
bool is_on_epoch_starts(const Finding& finding);

/// Changes as they are made in the job's own script, with the place of its DataLoader.
std::string as_line_to_change(const Settings& changes, const Result& result);

}  // namespace ddpbench
