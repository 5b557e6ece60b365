#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "importers/logs/general/field_roles.hpp"
#include "importers/logs/general/progress_bar.hpp"
#include "importers/logs/step_store.hpp"

namespace ddpbench {

/// What is known of a tool beyond the names of its fields.
struct Dialect {
  /// What its time field is the mean of.
  enum class Mean { unknown, one_step, interval, ten_steps, whole_run };

  std::string_view name;
  std::string_view marker;  ///< Text in its step lines.
  Mean mean;
  const char* unit;
};

/// The lines of a log that have the same counter and time field, or the drawings of one bar. Their
/// times are as printed, until settle_times has found out what they mean.
struct StepSeries {
  /// The first line names the fields.
  void add(const FieldRoles& roles, const LogLine& line, bool after_pause);
  void add(const ProgressBar& bar, const LogLine& line, bool after_pause);

  /// How a message names it: "'iter' and 'time'", or "the bar 'epoch' of 1000 steps".
  std::string describe() const;

  StepStore store;
  std::int64_t lines = 0;
  std::int64_t advances = 0;  ///< Lines with a later step than the one before.
  std::int64_t unread = 0;
  std::int64_t as_wide_as_log = 0;  ///< Lines that may go on in the next, as a terminal wraps them.
  bool overflowed = false;          ///< Its lines could not be thinned, and are gone.
  std::size_t pauses_seen = 0;

  FieldNames names;  ///< `interval` and `time_unit` stay empty.
  std::string epoch_name;
  std::string next_name;  ///< Of the field after the counter.
  std::string other_step_name;
  std::int64_t other_step_disagrees = 0;
  std::string other_time_name;
  TimeKind time_kind = TimeKind::any;
  Figure time_unit_s;
  Figure data_unit_s;
  Figure clock_unit_s;
  double time_rounding = 0;
  const Dialect* dialect = nullptr;

  bool counts_samples = false;  ///< As in PyTorch's MNIST example and OpenCLIP.
  bool is_bar = false;
  double bar_seconds = 0;  ///< The time for which it was shown.

 private:
  void name_fields(const FieldRoles& roles, std::string_view text);
  void append(StepLine step, bool states_epoch);

  double last_other_step_ = 0;
};

}  // namespace ddpbench
