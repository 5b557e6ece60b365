#include "importers/logs/general/step_series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Mean = Dialect::Mean;

/// The first that matches holds.
constexpr std::array<Dialect, 10> kDialects = {{
    {"mmengine", "(train) ", Mean::ten_steps, "images"},
    {"detectron2", "d2.utils.events", Mean::whole_run, "images"},
    {"detectron2", "  total_loss: ", Mean::whole_run, "images"},
    {"mmcv", " - mm", Mean::interval, "images"},
    {"mmcv", R"("mode": "train", "epoch")", Mean::interval, "images"},
    {"swin", "Train: [", Mean::one_step, "images"},
    {"megatron", "elapsed time per iteration", Mean::interval, "sequences"},
    {"nanogpt", "ms, mfu ", Mean::one_step, "sequences"},
    {"torchtitan", "  mfu: ", Mean::unknown, "sequences"},
    {"step_log", "", Mean::unknown, "samples"},
}};
constexpr Dialect kProgressBar = {"tqdm", "", Mean::unknown, "samples"};

constexpr double kLongestTime = 1e9;
constexpr double kLargestStepBatch = 1e9;

/// Unix time may come in seconds, milliseconds, microseconds or nanoseconds.
Figure unit_of_clock(const LineField& clock) {
  if (clock.value < 1e9) return stated_unit_s(clock);
  double unit_s = 1;
  while (clock.value * unit_s > 1e11) unit_s /= 1000;
  return unit_s;
}

Figure time_in(const LineField* field) {
  return field != nullptr && field->value >= 0 && field->value < kLongestTime ? Figure(field->value)
                                                                              : std::nullopt;
}

Figure mean_in(const LineField* field) {
  return field != nullptr && field->mean < kLongestTime ? field->mean : std::nullopt;
}

}  // namespace

void StepSeries::name_fields(const FieldRoles& roles, std::string_view text) {
  const auto name_of_field = [](const LineField* field, const char* nameless) {
    return field == nullptr ? "" : field->name.empty() ? nameless : field->name;
  };
  names.step = name_of_field(roles.step, "[step/steps]");
  names.time = name_of_field(roles.time, "ms");
  epoch_name = name_of_field(roles.epoch, "[epoch/epochs]");
  other_step_name = name_of_field(roles.other_step, "");
  other_time_name = name_of_field(roles.other_time, "");
  counts_samples = roles.step->bracketed && contains(text, "Train Epoch:") && contains(text, "%)]");
  time_kind = roles.time_kind;
  if (roles.time != nullptr) time_unit_s = stated_unit_s(*roles.time);
  dialect = &*std::ranges::find_if(
      kDialects, [&](const Dialect& each) { return contains(text, each.marker); });
}

void StepSeries::add(const FieldRoles& roles, const LogLine& line, bool after_pause) {
  if (dialect == nullptr) name_fields(roles, line.text);
  StepLine step{
      .format = &kStepLog, .index = line.index, .rank = line.rank, .after_pause = after_pause};
  step.at.step = std::llround(roles.step->value);
  if (roles.step->total < 1e12) step.steps_per_epoch = std::llround(roles.step->total.value_or(0));
  if (roles.epoch != nullptr) step.at.epoch = std::llround(roles.epoch->value);
  if (roles.rank != nullptr) step.rank = static_cast<int>(roles.rank->value);
  step.step_s = time_in(roles.time);
  step.mean_step_s = mean_in(roles.time);
  if (roles.time != nullptr) {
    time_rounding =
        lines == 0 ? roles.time->rounding : std::min(time_rounding, roles.time->rounding);
    step.mean_rounding_s = roles.time->rounding;
  }
  step.data_s = time_in(roles.data);
  step.mean_data_s = mean_in(roles.data);
  if (step.data_s && names.data.empty()) {
    names.data = roles.data->name;
    data_unit_s = stated_unit_s(*roles.data);
  }
  const bool has_clock = roles.clock != nullptr && !(counts_samples && step.step_s);
  if (has_clock && std::abs(roles.clock->value) < 1e20) {
    if (names.clock.empty()) {
      names.clock = roles.clock->is_clock ? "time stamp" : roles.clock->name;
      clock_unit_s = unit_of_clock(*roles.clock);
    }
    step.stamp_s = roles.clock->value * clock_unit_s.value_or(1);
    step.stamp_rounding_s = roles.clock->rounding * clock_unit_s.value_or(1);
  }
  if (roles.batch != nullptr && roles.batch->value >= 1 && roles.batch->value < kLargestStepBatch) {
    names.batch = roles.batch->name;
    step.batch = std::llround(roles.batch->value);
  }
  if ((!names.time.empty() && !step.step_s) || (!step.step_s && !step.stamp_s)) {
    ++unread;
    return;
  }
  if (roles.other_step != nullptr) {
    const double advance =
        roles.other_step->value - std::exchange(last_other_step_, roles.other_step->value);
    const std::int64_t own_advance =
        store.steps.empty() ? 0 : step.at.step - store.steps.back().at.step;
    // One that never moves is a setting, such as the number of steps.
    if (own_advance > 0 && advance > 0 && std::llround(advance) != own_advance)
      ++other_step_disagrees;
  }
  append(step, roles.epoch != nullptr);
}

void StepSeries::add(const ProgressBar& bar, const LogLine& line, bool after_pause) {
  is_bar = true;
  dialect = &kProgressBar;
  names.step = bar.title;
  StepLine step{.format = &kStepLog,
                .index = line.index,
                .rank = line.rank,
                .at = {std::clamp<std::int64_t>(bar.epoch.value_or(0), 0, 1000000000), bar.step},
                .steps_per_epoch = bar.total,
                .after_pause = after_pause,
                .total_s = bar.elapsed_s,
                .rounding_s = 0.5};
  if (!store.steps.empty()) {
    // A bar is drawn several times for a step, and other ranks may draw theirs a little later.
    const StepLine& last = store.steps.back();
    const bool clock_reset = step.total_s < last.total_s;
    const bool next_epoch = bar.epoch && step.at.epoch > last.at.epoch;
    const bool starts_again = 2 * bar.step <= last.at.step && (clock_reset || bar.step == 1);
    const bool goes_on = bar.step > last.at.step && (!bar.epoch || step.at.epoch == last.at.epoch);
    if (line.rank != last.rank || !(goes_on || next_epoch || starts_again)) return;
    step.from_start = goes_on ? last.from_start : clock_reset;
    if (goes_on && !clock_reset) bar_seconds += bar.elapsed_s - last.total_s.value_or(0);
  }
  append(step, bar.epoch.has_value());
}

void StepSeries::append(StepLine step, bool states_epoch) {
  ++lines;
  if (overflowed) return;
  if (!store.steps.empty()) {
    const StepLine& last = store.steps.back();
    if (!states_epoch) {
      const bool ended = last.steps_per_epoch > 0 && 10 * last.at.step >= 8 * last.steps_per_epoch;
      step.at.epoch = last.at.epoch + (ended && 2 * step.at.step <= last.at.step ? 1 : 0);
    }
    if (step.at > last.at) ++advances;
  }
  store.add(step);
}

std::string StepSeries::describe() const {
  if (!is_bar)
    return in_quotes(names.step) + " with " +
           in_quotes(names.time.empty() ? names.clock : names.time);
  const std::int64_t total = store.steps.empty() ? 0 : store.steps.front().steps_per_epoch;
  return fmt::format("the progress bar{}{}", names.step.empty() ? "" : " " + in_quotes(names.step),
                     total > 0 ? fmt::format(" of {} steps", total) : "");
}

}  // namespace ddpbench
