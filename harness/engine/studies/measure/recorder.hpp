#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/dist/job/job.hpp"
#include "engine/runtime/device.hpp"
#include "engine/studies/measure/run_record.hpp"
#include "engine/timing/timeline.hpp"
#include "ledger/step_join.hpp"

namespace ddpbench {

/// A thread on each rank that reads finished steps off the timeline and ships them to rank 0, where
/// it joins them into the ledger and shows progress. The training thread never waits for it.
class Recorder {
 public:
  static constexpr std::chrono::milliseconds kPeriod{100};

  /// `record` is null except on rank 0.
  Recorder(Job& job, const Rendezvous& rendezvous, const Device& device, Timeline& timeline,
           RunRecord* record, std::optional<int> requested_steps,
           std::optional<double> requested_s);

  /// This rank's finished warm-up steps.
  std::vector<double> warmup_ms();
  /// Call before the first measured step ends.
  void measure_after(std::int64_t warmup_steps) { warmup_steps_ = warmup_steps; }
  /// On rank 0, `listener` gets each measured step. Call before the first.
  void listen(std::function<void(const StepLedger&)> listener);
  /// Once the device is idle: ships this rank's steps, and on rank 0 waits for every rank's.
  void catch_up(std::int64_t measured_steps);
  /// The same, after the last step.
  void finish(std::int64_t measured_steps);
  /// This rank's measured steps, after finish().
  const std::vector<double>& measured_ms() const { return measured_ms_; }

 private:
  void drain();
  void collect();
  void show_progress();

  Store store_;
  std::string queue_;
  int rank_;
  Timeline& timeline_;
  RunRecord* record_;
  std::optional<int> requested_steps_;
  std::optional<double> requested_s_;
  std::atomic<std::int64_t> warmup_steps_ = std::numeric_limits<std::int64_t>::max();

  std::mutex mutex_;
  std::vector<double> warmup_ms_;
  std::vector<double> measured_ms_;
  bool has_peers_;
  StepJoin<RankStep> join_;
  std::function<void(const StepLedger&)> listener_;
  std::int64_t joined_steps_ = 0;
  double joined_ms_ = 0;
  double shown_at_ms_ = 0;
  std::optional<Periodic> thread_;
};

}  // namespace ddpbench
