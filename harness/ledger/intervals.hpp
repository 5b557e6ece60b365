#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace ddpbench {

/// What a rank was doing. Indented kinds lie inside the kind above them.
///
///     data
///       copy
///     broadcast
///     forward
///       sync_bn
///     metrics
///       metric_reduce
///     backward
///       sync_bn
///       bucket_ready   (no length)
///     optimizer
///
/// A `bucket` is a gradient transfer, which runs beside the others. The n-th `bucket_ready` of a
/// step belongs to its n-th `bucket`.
///
/// A `blocked` interval is time in which compute stood still for a collective whose transfer was
/// not timed apart, as in a watched job or a trace. It may lie inside forward, backward or the
/// optimizer, or outside of all three. So may `sync_bn`.
enum class Activity : std::int32_t {
  data,
  copy,
  broadcast,
  forward,
  backward,
  optimizer,
  sync_bn,
  metrics,
  metric_reduce,
  bucket_ready,
  bucket,
  blocked,
};

inline constexpr std::array<std::string_view, 12> kActivityNames = {
    "data",    "copy",    "broadcast",     "forward",      "backward", "optimizer",
    "sync_bn", "metrics", "metric_reduce", "bucket_ready", "bucket",   "blocked"};

/// Times are milliseconds from the start of the step, on the rank's own device clock.
struct StepInterval {
  Activity activity = Activity::data;
  /// How long the end mark waited between being queued and running; negative if not known.
  float lead_ms = -1;
  double begin_ms = 0;
  double end_ms = 0;
  std::int64_t bytes = 0;

  double length() const { return end_ms - begin_ms; }
};

/// One step of one rank. Intervals of one activity are in the same order on every rank.
struct RankStep {
  double step_ms = 0;
  /// When the previous step's last transfer ended, which is not after 0. All ranks leave a
  /// transfer at about the same moment, so it is their common origin.
  double last_transfer_end_ms = 0;
  std::vector<StepInterval> intervals;
  /// The process group of each `blocked` interval, as any number that its ranks share. Empty where
  /// all ranks take part in all of them.
  std::vector<std::size_t> blocked_groups;
};

}  // namespace ddpbench
