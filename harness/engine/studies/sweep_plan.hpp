#pragma once

#include <string>
#include <vector>

#include "config/study.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

struct PlannedRun {
  std::size_t case_index = 0;
  int repeat = 1;
  std::string folder;  ///< Within the sweep's folder; numbered in running order.
};

struct SweepPlan {
  std::vector<StudyCase> cases;
  std::vector<SkippedCase> skipped;
  /// Every case once, then every case again: a drift of the machine then touches all cases alike.
  std::vector<PlannedRun> runs;

  /// Whether a run has the convolutions of the one before it, in the same repeat. It then keeps
  /// cuDNN's choices, which take longer than its steps.
  bool shares_autotuning(std::size_t run) const;
};

/// Throws InputError if a case is invalid, or if none applies.
SweepPlan plan_sweep(const StudyConfig& study, int launched);

/// Throws InputError, naming the difference, unless `stored` is the sweep that `planned` describes.
void check_same_sweep(const SweepIndex& stored, const SweepIndex& planned,
                      const std::string& origin);

}  // namespace ddpbench
