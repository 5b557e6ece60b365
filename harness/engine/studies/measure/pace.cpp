#include "engine/studies/measure/pace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ledger/statistics.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kWindowSteps = 5;
constexpr double kWindowMs = 500;
constexpr double kSettledShare = 0.02;
constexpr double kLongestWarmupMs = 30'000;

constexpr std::int64_t kLeastSteps = 100;
constexpr double kLeastMs = 10'000;
constexpr double kLongestMs = 120'000;
constexpr std::int64_t kFewestSteps = 3;
constexpr std::int64_t kLeastStepsInWindow = 10;

// Each answer costs the other ranks a round trip to the store, so they ask about twice a second.
constexpr double kAskEveryMs = 500;

std::int64_t steps_in(double ms, double step_ms) {
  return std::max<std::int64_t>(1, std::llround(std::ceil(ms / std::max(step_ms, 0.01))));
}

std::span<const double> after_set_up(std::span<const double> step_ms) {
  return step_ms.subspan(std::min<std::size_t>(kSetUpSteps, step_ms.size()));
}

}  // namespace

bool steps_have_settled(std::span<const double> step_ms) {
  const auto steps = after_set_up(step_ms);
  if (steps.size() < 2 * kWindowSteps) return false;
  const auto window =
      std::max<std::size_t>(kWindowSteps, steps_in(kWindowMs, mean(steps.last(kWindowSteps))));
  if (steps.size() < 2 * window) return false;
  const auto late = steps.last(window);
  const auto early = steps.last(2 * window).first(window);
  // Take the noise from the late window only: a slow start would inflate it and hide the drift.
  const double noise = std::sqrt(2 * variance(late) / static_cast<double>(window));
  return std::abs(mean(late) - mean(early)) <= std::max(kSettledShare * mean(late), 2 * noise);
}

std::int64_t more_warmup_steps(std::span<const double> step_ms, int least_steps) {
  const auto steps = after_set_up(step_ms);
  if (steps.empty()) return 1;
  const bool enough = step_ms.size() >= static_cast<std::size_t>(least_steps);
  if (enough && steps_have_settled(step_ms)) return 0;
  if (std::accumulate(steps.begin(), steps.end(), 0.0) >= kLongestWarmupMs) return 0;
  return steps_in(kAskEveryMs, mean(steps));
}

std::int64_t more_measured_steps(std::int64_t steps, double elapsed_ms) {
  if (steps < kFewestSteps) return kFewestSteps - steps;
  if ((steps >= kLeastSteps && elapsed_ms >= kLeastMs) || elapsed_ms >= kLongestMs) return 0;
  // A host that runs ahead of its GPU makes the first steps look short.
  const auto more = std::min(steps, steps_in(kAskEveryMs, elapsed_ms / static_cast<double>(steps)));
  return steps < kLeastSteps ? std::min(more, kLeastSteps - steps) : more;
}

std::int64_t more_warmup_steps(std::span<const double> step_ms, int least_steps,
                               const TimeLimits& limits, double now_ms) {
  const auto steps = after_set_up(step_ms);
  if (steps.empty()) return 1;
  const double spent_ms = std::accumulate(steps.begin(), steps.end(), 0.0);
  const bool enough = step_ms.size() >= static_cast<std::size_t>(least_steps);
  if (enough && spent_ms >= limits.window_ms) return 0;
  const double measuring_ms = std::max(limits.window_ms, kLeastStepsInWindow * mean(steps));
  if (limits.deadline_ms - now_ms < measuring_ms + kAskEveryMs) return 0;
  return more_warmup_steps(step_ms, least_steps);
}

std::int64_t more_measured_steps(std::int64_t steps, double elapsed_ms, const TimeLimits& limits,
                                 double now_ms) {
  if (steps < kFewestSteps) return kFewestSteps - steps;
  // Rank 0 answers when the last of `steps` begins, so that step has not been timed yet.
  const double step_ms = elapsed_ms / static_cast<double>(steps - 1);
  const double wanted_ms = std::max(limits.window_ms, kLeastStepsInWindow * step_ms) - elapsed_ms;
  const double left_ms = limits.deadline_ms - now_ms - 2 * step_ms;
  const double more_ms = std::min({wanted_ms - 1.01 * step_ms, left_ms, kAskEveryMs});
  return more_ms > 0 ? std::min(steps, steps_in(more_ms, step_ms)) : 0;
}

std::int64_t expected_steps(std::optional<int> requested, std::optional<double> seconds,
                            double step_ms) {
  if (requested) return *requested;
  if (seconds) return std::max(kLeastStepsInWindow, steps_in(1000 * *seconds, step_ms));
  const auto wanted = std::max(kLeastSteps, steps_in(kLeastMs, step_ms));
  return std::max(kFewestSteps, std::min(wanted, steps_in(kLongestMs, step_ms)));
}

}  // namespace ddpbench
