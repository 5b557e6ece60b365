#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>

namespace ddpbench {

/// A phase in which ranks that have all arrived use a connection for the first time. It takes
/// seconds if the network is set up correctly, and never ends if it is not.
struct FirstContact {
  static constexpr double kLimitMs = 20'000;

  std::string advice;  ///< The setting to try.
  /// If true, the limit only gives a warning, and the job's timeout still applies.
  bool may_be_slow = false;
};

/// Knows what the main thread is doing, and since when. Times are those of host_ms().
class Watchdog {
 public:
  explicit Watchdog(double timeout_s) : timeout_ms_(1000 * timeout_s) {}

  void progress(std::string phase, double now_ms, std::optional<FirstContact> contact = {}) {
    const std::lock_guard lock(mutex_);
    phase_ = std::move(phase);
    since_ms_ = now_ms;
    contact_ = std::move(contact);
    warned_ = false;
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

  std::optional<FirstContact> contact() const {
    const std::lock_guard lock(mutex_);
    return contact_;
  }

  /// How long this phase may take.
  double limit_s() const {
    const std::lock_guard lock(mutex_);
    return limit_ms() / 1000;
  }

  /// The phase that has outlasted its limit, if any.
  std::optional<std::string> overdue(double now_ms) const {
    const std::lock_guard lock(mutex_);
    if (since_ms_ && now_ms - *since_ms_ > limit_ms()) return phase_;
    return std::nullopt;
  }

  /// Once for each first contact that takes too long: its phase and advice.
  std::optional<std::string> take_warning(double now_ms) {
    const std::lock_guard lock(mutex_);
    if (warned_ || !contact_ || !contact_->may_be_slow) return std::nullopt;
    if (!since_ms_ || now_ms - *since_ms_ <= FirstContact::kLimitMs) return std::nullopt;
    warned_ = true;
    return phase_ + ". " + contact_->advice;
  }

 private:
  double limit_ms() const {
    const bool must_be_quick = contact_ && !contact_->may_be_slow;
    return must_be_quick ? std::min(timeout_ms_, FirstContact::kLimitMs) : timeout_ms_;
  }

  double timeout_ms_;
  mutable std::mutex mutex_;
  std::string phase_;
  std::optional<double> since_ms_;
  std::optional<FirstContact> contact_;
  bool warned_ = false;
};

}  // namespace ddpbench
