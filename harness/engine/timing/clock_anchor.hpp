#pragma once

#include <functional>
#include <thread>

#include "engine/timing/clock.hpp"
#include "support/system.hpp"

namespace ddpbench {

/// Ties a device's clock to the host's: a stamp on an idle stream is made between the host's
/// readings before and after it.
class ClockAnchor {
 public:
  /// The device should be idle, so that the first anchor is tight.
  ClockAnchor(Clock& clock, std::function<Clock::Stamp()> stamp_idle_stream)
      : clock_(clock), stamp_(std::move(stamp_idle_stream)) {
    // The first stamp also starts the stream.
    for (int attempt = 0; attempt < 3; ++attempt) try_anchor(/*patience_ms=*/10'000);
  }

  std::optional<double> host_time(const Clock::Stamp& stamp) {
    if (host_ms() - last_attempt_ms_ > kPeriodMs) try_anchor(kPatienceMs);
    if (!anchor_) return std::nullopt;
    return anchor_host_ms_ + clock_.ms_between(anchor_, stamp);
  }

 private:
  // The two clocks drift apart by up to this much, so an old anchor is worth less than a new one.
  static constexpr double kDriftMsPerMs = 1e-4;
  static constexpr double kPeriodMs = 500;
  static constexpr double kPatienceMs = 0.5;

  void try_anchor(double patience_ms) {
    const double before = last_attempt_ms_ = host_ms();
    const Clock::Stamp candidate = stamp_();
    while (!clock_.reached(candidate)) {
      if (host_ms() - before > patience_ms) return;
      std::this_thread::yield();
    }
    const double error = (host_ms() - before) / 2;
    if (anchor_ && error > anchor_error_ms_ + kDriftMsPerMs * (before - anchor_host_ms_)) return;
    anchor_ = candidate;
    anchor_host_ms_ = before + error;
    anchor_error_ms_ = error;
  }

  Clock& clock_;
  std::function<Clock::Stamp()> stamp_;
  Clock::Stamp anchor_;
  double anchor_host_ms_ = 0;
  double anchor_error_ms_ = 0;
  double last_attempt_ms_ = 0;
};

}  // namespace ddpbench
