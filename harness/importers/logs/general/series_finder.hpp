#pragma once

#include <map>
#include <optional>
#include <string>

#include "importers/logs/general/step_series.hpp"
#include "importers/logs/general/step_table.hpp"

namespace ddpbench {

/// The first half of the general reader. It sorts every line that has a step counter into a series,
/// in bounded memory. Which series is the training can only be told at the log's end.
class SeriesFinder {
 public:
  /// `kept` gives the banners that part two runs.
  SeriesFinder(const FieldNames& named, const KeptLines& kept);

  /// `raw` is the line with its tabs. Returns whether it belongs to a series that is under way, and
  /// so holds neither a setting nor an error.
  bool read(const LogLine& line, std::string_view raw);
  void read(const ProgressBar& bar, const LogLine& line);

  const FieldNames& named() const { return named_; }

  std::map<std::string, StepSeries> series;

 private:
  StepSeries* add_to_series(const LogLine& line);
  StepSeries& series_for(const std::string& key);
  bool take_pause(StepSeries& own) const;
  void note_width(const LogLine& line, StepSeries* own);
  void keep_within_limit();

  FieldNames named_;
  const KeptLines& kept_;
  LineFields fields_;
  std::size_t pauses_ = 0;
  std::size_t added_ = 0;
  std::int64_t validation_steps_ = 0;  ///< The length of the latest bar of validation.

  std::size_t lines_ = 0;
  std::optional<StepTable> table_;

  std::size_t widest_ = 0;
  StepSeries* full_width_ = nullptr;  ///< The series of the line before, if it was the widest.
  std::string full_width_start_;
};

}  // namespace ddpbench
