#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// What `timers` adds to a result: rank 0's means per step, by four ways of timing.
namespace ddpbench {

struct TimerRow {
  std::string phase;
  Figure unsynchronised_ms;
  Figure synchronised_ms;
  Figure events_ms;   ///< Null on a CPU.
  Figure kernels_ms;  ///< On a CPU, operators.
};

struct TimerReport {
  std::int64_t steps = 0;
  std::vector<TimerRow> phases;
  TimerRow total;
};

}  // namespace ddpbench
