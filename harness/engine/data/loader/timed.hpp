#pragma once

#include <ctime>

namespace ddpbench {

inline double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

/// Adds the time that `work` takes on a clock to `seconds`.
void timed(double& seconds, const auto& work, clockid_t clock = CLOCK_MONOTONIC) {
  const double began = seconds_on(clock);
  work();
  seconds += seconds_on(clock) - began;
}

}  // namespace ddpbench
