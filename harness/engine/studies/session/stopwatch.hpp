#pragma once

#include <string>

#include "results/schema/result.hpp"
#include "support/system.hpp"

namespace ddpbench {

/// Times consecutive phases.
class Stopwatch {
 public:
  /// Ends a phase, which began at the last lap or at construction, and returns its seconds.
  double lap(std::string name) {
    const double now = host_ms();
    const double seconds = (now - last_ms_) / 1000;
    last_ms_ = now;
    phases_.seconds.emplace_back(std::move(name), seconds);
    return seconds;
  }

  const Phases& phases() const { return phases_; }

 private:
  double last_ms_ = host_ms();
  Phases phases_;
};

}  // namespace ddpbench
