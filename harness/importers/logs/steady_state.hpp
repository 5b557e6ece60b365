#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "importers/logs/stretches.hpp"
#include "results/schema/imported.hpp"

namespace ddpbench {

/// One rank's run without its start-up.
struct SteadyState {
  std::vector<Stretch> stretches;
  Elapsed elapsed;        ///< Their sum.
  double rounding_s = 0;  ///< How far it may be off.
  double data_rounding_s = 0;
  std::int64_t paused = 0;  ///< See LoggedEpoch for these three.
  bool includes_pauses = false;
  Elapsed overruled;

  int epochs = 0;
  std::int64_t dropped_epochs = 0;  ///< Those of a very long log that were not kept.
  std::int64_t epoch_steps = 0;     ///< The length of a whole epoch; 0 where none ended.
  std::optional<EpochStarts> epoch_starts;
  Figure untimed_s_per_epoch;  ///< Between two epochs, by the stamps, where starts are not timed.

  std::int64_t early_steps = 0;  ///< Those that come before the first stretch.
  Figure early_s;
  Figure startup_s;     ///< Up to the first line, unless the log starts later than the run did.
  Elapsed first_epoch;  ///< Empty unless it was left out.
};

/// Tallies one rank's `lines`, into which the stretches point. Each epoch counts from its first
/// line, and what the later epochs lose before that line is in `epoch_starts`. The first epoch is
/// left out when the later ones hold as many steps.
SteadyState find_steady_state(std::span<StepLine> lines, const RunFacts& facts);

}  // namespace ddpbench
