#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "importers/logs/training_format.hpp"

namespace ddpbench {

/// The steps after one line up to the next.
struct Stretch {
  enum class Basis {
    printed,  ///< The line prints the mean of exactly these steps.
    window,   ///< It prints a mean over more steps than these.
    totals,   ///< The difference of two running totals.
    stamps,   ///< The difference of two time stamps.
    sample,   ///< It prints only some of these steps.
  };

  std::int64_t steps = 0;
  double seconds = 0;
  Figure data_s;
  Basis basis = Basis::printed;
  bool data_from_totals = false;
  const StepLine* first = nullptr;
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

/// The lines of one rank in one epoch, and the time between them.
struct LoggedEpoch {
  std::span<const StepLine> lines;
  std::vector<Stretch> stretches;
  Elapsed elapsed;
  double rounding_s = 0;  ///< How far the sum of the stretches may be off.
  double data_rounding_s = 0;
  std::int64_t paused = 0;  ///< Stretches left out for validation, a checkpoint or a long pause.
  bool includes_pauses = false;  ///< Too many stretches hold one to leave them out.
  Elapsed overruled;             ///< The script's own times, where the stamps took their place.
};

/// The seconds between two lines' time stamps, across midnight too.
Figure stamped_seconds(const StepLine& from, const StepLine& to);

/// Measures lines that their format has tallied. The time stamps take the place of the script's own
/// times where those are too coarse or cover too few steps.
LoggedEpoch measure_epoch(std::span<const StepLine> lines);

}  // namespace ddpbench
