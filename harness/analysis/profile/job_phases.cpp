#include "analysis/profile/job_phases.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ledger/statistics.hpp"

namespace ddpbench {
namespace {

void add_phase(EpochReport& report, const char* name, const std::vector<double>& seconds) {
  if (seconds.empty()) return;
  const double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  report.phases.push_back(
      {.name = name,
       .calls = std::ssize(seconds),
       .mean_s = mean(seconds),
       .deviation_s = seconds.size() > 1 ? Figure(std::sqrt(variance(seconds))) : std::nullopt,
       .total_s = total,
       .share = total / report.rows.back().elapsed_s});
}

void add_steps(EpochReport& report, const JobTimes& times) {
  std::vector<double> first_batches;
  std::vector<double> batches;
  std::vector<double> updates;
  std::int64_t number = times.set_up_steps;
  for (const EpochStep& step : times.steps) {
    const std::int64_t per_epoch = report.steps_per_epoch.value();
    const double wait = std::min(step.data_wait_s, step.step_s);
    (number % per_epoch == 0 ? first_batches : batches).push_back(wait);
    updates.push_back(step.step_s - wait);
    Figure& sum = report.rows.at(static_cast<std::size_t>(number++ / per_epoch)).data_wait_s;
    sum = sum.value_or(0) + wait;
  }
  add_phase(report, "data_at_epoch_start", first_batches);
  add_phase(report, "data", batches);
  add_phase(report, "update", updates);
}

/// What the set-up updates took beyond as many of the later ones. The rest of their time is
/// training.
double set_up_excess_s(const EpochReport& report, const JobTimes& times) {
  double later_s = -times.set_up_s;
  for (const EpochRow& row : report.rows) later_s += row.train_s.value_or(0);
  const std::int64_t later_steps =
      std::ssize(report.rows) * report.steps_per_epoch.value_or(0) - times.set_up_steps;
  if (later_steps <= 0) return 0;
  const double step_s = later_s / static_cast<double>(later_steps);
  return std::max(0.0, times.set_up_s - step_s * static_cast<double>(times.set_up_steps));
}

}  // namespace

EpochStep epoch_step(const StepLedger& step) {
  double wait_ms = 0;
  for (const RankLedger& rank : step.ranks) {
    wait_ms = std::max(wait_ms, rank.ledger[Part::data_wait].value_or(0));
  }
  return {step.ranks.front().step_ms / 1000, wait_ms / 1000};
}

std::optional<TimeToAccuracy> time_to(Figure percent, const EpochReport& report,
                                      const JobTimes& times) {
  const EpochRow& last = report.rows.back();
  if (!percent || !last.top1_percent || !last.train_s) return std::nullopt;
  const double excess_s = set_up_excess_s(report, times);
  double training_s = -excess_s;
  for (const EpochRow& row : report.rows) {
    training_s += row.train_s.value_or(0);
    if (row.top1_percent < percent) continue;
    return TimeToAccuracy{*percent, row.epoch, row.elapsed_s,
                          row.elapsed_s - times.initialisation_s - excess_s, training_s};
  }
  return TimeToAccuracy{*percent};
}

void complete_epochs(EpochReport& report, const JobTimes& times) {
  add_phase(report, "initialisation", {times.initialisation_s});
  if (times.set_up_steps > 0) add_phase(report, "set_up_updates", {times.set_up_s});
  add_steps(report, times);
  add_phase(report, "share_bn", times.buffers_s);
  add_phase(report, "evaluation_data", times.evaluation_data_s);
  add_phase(report, "evaluation", times.evaluation_s);
  double rest = report.rows.back().elapsed_s;
  for (const JobPhase& phase : report.phases) rest -= phase.total_s;
  add_phase(report, "other", {rest});
}

}  // namespace ddpbench
