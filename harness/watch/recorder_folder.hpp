#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/setting.hpp"

namespace ddpbench {

/// How long the job may go on after its first rank has stopped, while others have not.
inline constexpr double kLastRankPatienceMs = 20'000;

struct RecorderOptions {
  bool profile = false;
  bool may_stop = false;               ///< The ranks look for a request to stop.
  std::optional<Settings> experiment;  ///< The changes that `diagnose` makes to the job.
};

/// The folder `recorder` within a result's folder. It is put on the job's PYTHONPATH, so every host
/// that can write the result can also load the recorder, whatever its Python has installed.
class RecorderFolder {
 public:
  explicit RecorderFolder(const std::filesystem::path& result_folder);

  const std::filesystem::path& path() const { return path_; }

  /// Creates the folder with the recorder in it. False if another `watch` has done so.
  bool create(const RecorderOptions& options) const;
  /// For a `watch` on another host of the same job. False if the folder's owner seems to be gone.
  bool join_if_present() const;
  bool was_joined() const;
  /// The owner calls this every second or so.
  void keep_alive() const;

  /// True for the first caller on this host.
  bool claim_host() const;
  void ask_to_stop(std::int64_t last_step) const;
  bool was_asked_to_stop() const;
  /// What a process of an experiment was about to write. That process waits to be killed.
  std::optional<std::string> about_to_save() const;
  /// The likely reason why no rank has written a step.
  std::string why_no_steps(bool job_failed) const;
  void remove() const;

 private:
  std::filesystem::path path_;
};

}  // namespace ddpbench
