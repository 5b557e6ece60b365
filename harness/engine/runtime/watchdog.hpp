#pragma once

#include <mutex>
#include <optional>
#include <string>

namespace ddpbench {

/// Knows what the main thread is doing, and since when. Times are those of host_ms().
class Watchdog {
 public:
  explicit Watchdog(double timeout_s) : timeout_ms_(1000 * timeout_s) {}

  void progress(std::string phase, double now_ms) {
    const std::lock_guard lock(mutex_);
    phase_ = std::move(phase);
    since_ms_ = now_ms;
  }

  /// For a rank that sits a case out: no deadline until its next progress.
  void idle() {
    const std::lock_guard lock(mutex_);
    since_ms_.reset();
  }

  std::string phase() const {
    const std::lock_guard lock(mutex_);
    return since_ms_ ? phase_ : "waiting for other ranks";
  }

  /// The phase that has outlasted the timeout, if any.
  std::optional<std::string> overdue(double now_ms) const {
    const std::lock_guard lock(mutex_);
    if (since_ms_ && now_ms - *since_ms_ > timeout_ms_) return phase_;
    return std::nullopt;
  }

 private:
  double timeout_ms_;
  mutable std::mutex mutex_;
  std::string phase_;
  std::optional<double> since_ms_;
};

}  // namespace ddpbench
