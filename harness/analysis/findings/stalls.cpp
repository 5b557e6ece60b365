#include "analysis/findings/stalls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// Uneven steps alone are weaker evidence than a timed wait, and ordinary noise makes some.
constexpr double kLeastUnprovenShare = 0.2;
constexpr std::int64_t kFewestSteps = 20;
constexpr std::int64_t kFewestPrinted = 3;

constexpr const char* kLoaderRemedy =
    "Give the loader more workers and CPU cores, or put the data on a faster disk. A run on "
    "synthetic data shows what is left to gain.";

Stalls stalls_costing(double cost_ms, double step_ms) {
  return {.lost_share = cost_ms / step_ms, .cost_ms = cost_ms, .remedy = kLoaderRemedy};
}

Figure rate_at(const Summary& summary, double step_ms) {
  if (!summary.global_batch || step_ms <= 0) return std::nullopt;
  return 1000 * static_cast<double>(*summary.global_batch) / step_ms;
}

std::optional<Stalls> from_ledger(const Result& result, const Summary& summary, double step_ms) {
  const double cost_ms = data_wait_cost_ms(result);
  // Without a warm-up, the first step's wait alone could pass for stalls.
  const double longest_pause_ms =
      summary.step_ms.max.value_or(step_ms) - summary.step_ms.p50.value_or(step_ms);
  const double other_cost_ms =
      cost_ms - longest_pause_ms / static_cast<double>(std::max<std::int64_t>(1, summary.steps));
  if (cost_ms < kAlarmShare * step_ms || other_cost_ms < kAlarmShare / 2 * step_ms) {
    return std::nullopt;
  }
  Stalls stalls = stalls_costing(cost_ms, step_ms);
  Finding finding = explain_data_wait(result, cost_ms);
  stalls.cause = &cause_of(finding);
  stalls.proven = true;
  stalls.evidence = std::move(finding.evidence);
  stalls.remedy = std::move(finding.remedy);
  // Where ranks share a device, or the loader's cores, one's idle time is another's working time.
  if (!has_caveat(result, "cpu") && !has_caveat(result, "shared_gpu")) {
    stalls.reachable_samples_per_s = rate_at(summary, step_ms - cost_ms);
  }
  return stalls;
}

/// What a log shows of its steady time.
struct LoggedTimes {
  const Result& result;
  const Summary& summary;
  const ImportedLog& log;
  double step_ms;
  double late_step_ms;

  Figure data_ms() const {
    return std::max(summary.data_wait_ms.mean, summary.data_wait_ms.worst_rank);
  }

  /// A step without a stall: the median of single steps, or the lower quartile of means over
  /// several, as most of those hold a stall.
  Figure clear_step_ms() const {
    if (!log.printed || log.printed->count < kFewestPrinted) return std::nullopt;
    return log.printed->steps_each == 1 ? log.printed->p50_ms : log.printed->p25_ms;
  }

  std::string describe_clear_steps(double clear_ms) const {
    const std::int64_t steps_each = log.printed ? log.printed->steps_each : 1;
    if (steps_each == 1) {
      return fmt::format(
          "The median printed step takes {:.0f} ms, but the mean of all steps is "
          "{:.0f} ms.",
          clear_ms, step_ms);
    }
    return fmt::format(
        "The log's intervals of {} steps are uneven: the fastest quarter take {:.0f} "
        "ms a step or less, but the mean is {:.0f} ms.",
        steps_each, clear_ms, step_ms);
  }
};

/// Stalls that the log's data times account for.
std::optional<Stalls> from_data_times(const LoggedTimes& times) {
  const double data_ms = std::min(times.data_ms().value_or(0), times.step_ms);
  if (data_ms < kAlarmShare * times.step_ms ||
      times.log.late_data_ms.value_or(0) < kAlarmShare * times.late_step_ms) {
    return std::nullopt;
  }
  const std::string proof = fmt::format(
      "The log's data times prove a wait for the loader: {:.0f} ms of each {:.0f} ms step.",
      data_ms, times.step_ms);
  // Only steps that ran without the wait show what the GPU needs, as it may work through a part.
  const double clear_ms = times.clear_step_ms().value_or(times.step_ms);
  if (times.step_ms - clear_ms < data_ms / 2) {
    Stalls stalls = stalls_costing(data_ms, times.step_ms);
    stalls.evidence = proof + " The GPU may have worked through part of that time.";
    return stalls;
  }
  Stalls stalls = stalls_costing(times.step_ms - clear_ms, times.step_ms);
  stalls.reachable_samples_per_s = rate_at(times.summary, clear_ms);
  stalls.evidence = proof + " " + times.describe_clear_steps(clear_ms);
  return stalls;
}

/// Says what the log can and cannot tell about the cause of uneven steps.
void attribute(const LoggedTimes& times, Stalls& stalls) {
  const Figure data_ms = times.data_ms();
  const bool synthetic = has_caveat(times.result, "synthetic_data");
  const bool all_ranks_log =
      times.summary.world_size && times.log.logging_ranks >= times.summary.world_size;
  const double all_waits_ms =
      times.summary.data_wait_ms.mean.value_or(0) * times.log.logging_ranks.value_or(1);
  if (synthetic || (data_ms && all_ranks_log && all_waits_ms < stalls.cost_ms / 2)) {
    stalls.cause = &kUnknownCause;
    stalls.evidence += synthetic ? " The data is synthetic, so the loader is not the cause."
                                 : " The data times of all ranks are too short to be the cause.";
    stalls.remedy = kUnknownCause.remedy;
  } else if (all_waits_ms >= stalls.cost_ms / 2) {
    stalls.evidence += fmt::format(
        " The ranks' data waits add up to {:.0f} ms a step, so the cause is most likely the "
        "loader.",
        all_waits_ms);
  } else if (data_ms) {
    stalls.evidence += fmt::format(
        " The logged data wait of {:.0f} ms explains little of the {:.0f} ms between them. The "
        "cause is most likely the loader on ranks that do not log, which this file cannot prove.",
        *data_ms, stalls.cost_ms);
  } else {
    stalls.evidence +=
        " The cause is most likely the loader, which this file cannot prove: it has no data times.";
  }
}

/// Stalls that show only as a mean far above the usual step.
std::optional<Stalls> from_uneven_steps(const LoggedTimes& times) {
  const Figure clear_ms = times.clear_step_ms();
  if (!clear_ms || times.summary.steps < kFewestSteps ||
      *clear_ms > (1 - kLeastUnprovenShare) * std::min(times.step_ms, times.late_step_ms)) {
    return std::nullopt;
  }
  Stalls stalls = stalls_costing(times.step_ms - *clear_ms, times.step_ms);
  stalls.reachable_samples_per_s = rate_at(times.summary, *clear_ms);
  stalls.evidence = times.describe_clear_steps(*clear_ms);
  attribute(times, stalls);
  return stalls;
}

}  // namespace

std::optional<Stalls> find_stalls(const Result& result) {
  if (!result.summary || result.source == Source::predicted) return std::nullopt;
  const Summary& summary = *result.summary;
  const double step_ms = summary.step_ms.mean.value_or(0);
  if (step_ms <= 0) return std::nullopt;
  if (!result.imported || has_ledger(result)) return from_ledger(result, summary, step_ms);
  // Stalls count only if the late steps still have them: early ones may be start-up.
  if (!result.imported->late_step_ms) return std::nullopt;
  const LoggedTimes times{result, summary, *result.imported, step_ms,
                          *result.imported->late_step_ms};
  auto timed = from_data_times(times);
  if (timed) timed->proven = true;
  auto uneven = from_uneven_steps(times);
  return timed && (!uneven || uneven->cost_ms <= 2 * times.data_ms().value_or(0)) ? timed : uneven;
}

}  // namespace ddpbench
