#pragma once

#include <atomic>
#include <chrono>

#include "engine/runtime/periodic.hpp"
#include "support/system.hpp"

namespace ddpbench {

/// Adds up the time in which this whole process stood still, as under SIGSTOP or a spent CPU quota.
/// A thread that only sleeps gets a core soon after it wakes, however busy the others keep them.
class PauseMeter {
 public:
  double paused_ms() const { return paused_ms_; }

 private:
  static constexpr std::chrono::milliseconds kPeriod{5};
  /// Shorter delays are the scheduler's ordinary ones.
  static constexpr double kShortestPauseMs = 25;

  void tick() {
    const double now_ms = host_ms();
    const double late_ms = now_ms - woke_ms_ - kPeriod.count();
    if (late_ms >= kShortestPauseMs) paused_ms_ += late_ms;
    woke_ms_ = now_ms;
  }

  double woke_ms_ = host_ms();
  std::atomic<double> paused_ms_ = 0;
  Periodic thread_{kPeriod, [this] { tick(); }};
};

}  // namespace ddpbench
