#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "results/schema/set_up_steps.hpp"

// When `warmup: auto` and `steps: auto` end. Rank 0 applies these rules and tells the others.
namespace ddpbench {

/// Whether the latest steps take as long as those before them, within 2% or within their noise.
bool steps_have_settled(std::span<const double> step_ms);

/// How many more warm-up steps to run before asking again; 0 ends the warm-up, once steps have
/// settled after at least `least_steps`, or after 30 s.
std::int64_t more_warmup_steps(std::span<const double> step_ms, int least_steps);

/// The same for measured steps, of which there will be `steps` when the answer takes effect.
std::int64_t more_measured_steps(std::int64_t steps, double elapsed_ms);

/// The time that an experiment has.
struct TimeLimits {
  double window_ms = 0;                                          ///< How long to measure.
  double deadline_ms = std::numeric_limits<double>::infinity();  ///< By host_ms().
};

/// Like more_warmup_steps, but it waits for settled steps only for about a window, and always
/// leaves a window before the deadline.
std::int64_t more_warmup_steps(std::span<const double> step_ms, int least_steps,
                               const TimeLimits& limits, double now_ms);

/// Like more_measured_steps, for a window and 10 steps, or until the deadline.
std::int64_t more_measured_steps(std::int64_t steps, double elapsed_ms, const TimeLimits& limits,
                                 double now_ms);

/// How many steps of this length the run will measure.
std::int64_t expected_steps(std::optional<int> requested, std::optional<double> seconds,
                            double step_ms);

}  // namespace ddpbench
