#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/result.hpp"
#include "watch/job_process.hpp"
#include "watch/stop_rule.hpp"

namespace ddpbench {

inline constexpr const char* kJobOutputFile = "output.log";

struct WatchRequest {
  std::vector<std::string> command;
  std::filesystem::path folder;
  std::optional<std::string> label;
  bool profile = false;
  std::optional<StopRule> stop;
  /// Makes this an experiment of `diagnose`, with these changes to the job. Its output goes to
  /// kJobOutputFile, and it is killed once it has been measured or is about to save.
  std::optional<Settings> experiment;
  Figure deadline_ms;  ///< For an experiment, by host_ms().
};

struct WatchOutcome {
  JobExit exit;  ///< 0 where the job was ended on purpose.
  int interrupted_by = 0;
  /// Null where another host's `watch` writes it.
  std::optional<Result> result;
  /// What an experiment was about to write when it was ended.
  std::optional<std::string> about_to_save;
};

/// Runs the job to its end, and writes its result. Throws only before the job has started.
WatchOutcome watch_job(const WatchRequest& request);

}  // namespace ddpbench
