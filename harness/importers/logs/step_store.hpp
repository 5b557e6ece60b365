#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "importers/logs/runs.hpp"

namespace ddpbench {

/// The most step lines that are held at once.
inline constexpr std::size_t kMostHeldSteps = 60000;

/// The step lines of a log of any length.
class StepStore {
 public:
  /// A logger with two handlers prints each line twice, once with a time stamp. That is one line.
  void add(const StepLine& line);

  /// Halves the lines. A line that goes is folded into the next of its rank and epoch, so that the
  /// sum of the times stays. If that frees too little, only every 2nd, 4th, ... epoch stays.
  /// Returns false if that is still not enough, as when one step is printed over and over.
  bool thin(const LogText& log);

  std::vector<StepLine> steps;  ///< In the log's order.

 private:
  /// Returns whether a higher lines_per_step_line_ would free more.
  bool thin_once(const LogText& log);

  std::int64_t lines_per_step_line_ = 4;
  std::int64_t epoch_stride_ = 1;
};

}  // namespace ddpbench
