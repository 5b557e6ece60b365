#include "analysis/findings/log_stalls.hpp"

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

/// What a log shows of its steady time, without the epochs' starts.
struct LoggedTimes {
  const Result& result;
  const Summary& summary;
  const ImportedLog& log;
  double step_ms;
  double late_step_ms;
  double start_data_ms;  ///< What the epochs' starts add to the summary's data wait.

  Figure data_ms() const {
    const Figure ms = std::max(summary.data_wait_ms.mean, summary.data_wait_ms.worst_rank);
    return ms ? Figure(std::max(0.0, *ms - start_data_ms)) : std::nullopt;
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
  stalls.reachable_samples_per_s = rate_at_step(times.summary, clear_ms);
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
        " The cause is most likely the loader, which this file cannot prove: it has no data times "
        "for these steps.";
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
  stalls.reachable_samples_per_s = rate_at_step(times.summary, *clear_ms);
  stalls.evidence = times.describe_clear_steps(*clear_ms);
  attribute(times, stalls);
  return stalls;
}

std::optional<Stalls> within_epochs(const LoggedTimes& times) {
  auto timed = from_data_times(times);
  if (timed) timed->proven = true;
  auto uneven = from_uneven_steps(times);
  return timed && (!uneven || uneven->cost_ms <= 2 * times.data_ms().value_or(0)) ? timed : uneven;
}

Stalls at_epoch_starts(const Result& result, const EpochStarts& starts, double step_ms) {
  Stalls stalls = stalls_costing(starts.cost_ms, step_ms);
  stalls.reachable_samples_per_s = rate_at_step(result.summary.value(), step_ms - starts.cost_ms);
  stalls.proven = starts.data_seconds_each > starts.seconds_each / 2;
  stalls.evidence =
      fmt::format("Every epoch loses {:.1f} s at its start, which is {:.0f}% of all the time.",
                  starts.seconds_each, 100 * stalls.lost_share);
  if (has_caveat(result, "synthetic_data")) {
    stalls.cause = &kUnknownCause;
    stalls.evidence += " The data is synthetic, so the loader is not the cause.";
    stalls.remedy = kUnknownCause.remedy;
    return stalls;
  }
  stalls.evidence +=
      stalls.proven
          ? fmt::format(
                " The log's data times prove that {:.1f} s of it are a wait for the loader.",
                starts.data_seconds_each.value_or(0))
          : " The cause is most likely the loader starting its workers again, which this file "
            "cannot prove.";
  stalls.remedy =
      "Keep the loader's workers alive from one epoch to the next, with persistent_workers=True.";
  stalls.pytorch = "DataLoader(persistent_workers=True) (timm: --use-multi-epochs-loader)";
  return stalls;
}

/// The costlier one gives the cause.
Stalls both_stalls(Stalls first, Stalls second, const Summary& summary, double step_ms) {
  if (second.cost_ms > first.cost_ms) std::swap(first, second);
  first.cost_ms += second.cost_ms;
  first.lost_share = first.cost_ms / step_ms;
  const bool both_reach = first.reachable_samples_per_s && second.reachable_samples_per_s;
  first.reachable_samples_per_s =
      both_reach ? rate_at_step(summary, step_ms - first.cost_ms) : std::nullopt;
  first.evidence += " " + second.evidence;
  if (second.remedy != first.remedy) first.remedy += " " + second.remedy;
  return first;
}

}  // namespace

std::optional<Stalls> find_log_stalls(const Result& result) {
  const Summary& summary = result.summary.value();
  const ImportedLog& log = result.imported.value();
  const double step_ms = summary.step_ms.mean.value_or(0);
  const EpochStarts starts = log.epoch_starts.value_or(EpochStarts{});
  const double data_share =
      starts.seconds_each > 0 ? starts.data_seconds_each.value_or(0) / starts.seconds_each : 0;
  // Stalls count only if the late steps still have them: early ones may be start-up.
  auto within = log.late_step_ms && step_ms > starts.cost_ms
                    ? within_epochs({result, summary, log, step_ms - starts.cost_ms,
                                     *log.late_step_ms, data_share * starts.cost_ms})
                    : std::nullopt;
  if (starts.cost_ms < kAlarmShare * step_ms) {
    if (within) within->lost_share = within->cost_ms / step_ms;
    return within;
  }
  const Stalls at_starts = at_epoch_starts(result, starts, step_ms);
  return within ? both_stalls(*within, at_starts, summary, step_ms) : at_starts;
}

}  // namespace ddpbench
