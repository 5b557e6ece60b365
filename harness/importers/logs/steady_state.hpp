#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "importers/logs/training_format.hpp"

namespace ddpbench {

/// The steps after one line up to the next.
struct Stretch {
  enum class Basis { printed, totals, sample };

  std::int64_t steps = 0;
  double seconds = 0;
  Figure data_s;
  Basis basis = Basis::printed;
  const StepLine* last = nullptr;
  bool late = false;  ///< Beyond any start-up that may have outlasted the first line.
};

/// A sum of stretches. Its means are times over steps.
struct Elapsed {
  std::int64_t steps = 0;
  double seconds = 0;
  std::int64_t data_steps = 0;
  double data_s = 0;

  void add(const Stretch& stretch);
  Figure step_ms() const;
  Figure data_ms() const;
};

/// One rank's run without its start-up.
struct SteadyState {
  std::vector<Stretch> stretches;
  double rounding_s = 0;  ///< How far their sum may be off.
  int epochs = 0;
  std::int64_t early_steps = 0;  ///< Those that come before the first stretch.
  Figure early_s;
  Figure startup_s;     ///< Up to the first line, unless the log starts later than the run did.
  Elapsed first_epoch;  ///< Empty unless it was left out.
};

/// Tallies one rank's `lines`, into which the stretches point. Each epoch counts from its first
/// line. The first epoch is left out when the later ones hold as many steps.
SteadyState find_steady_state(std::span<StepLine> lines, const RunFacts& facts);

}  // namespace ddpbench
