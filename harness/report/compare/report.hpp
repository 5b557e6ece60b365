#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/compare/efficiency.hpp"
#include "results/io/result_set.hpp"

namespace ddpbench {

/// What one command-line argument held.
struct Input {
  std::string argument;
  ResultSet set;
};

/// Everything that `report` or `compare` shows. It points into inputs that outlive it, and into
/// itself, so it is not copied.
struct Report {
  /// Pools the inputs into a side per label. A result that is named twice counts once.
  static Report by_label(const std::vector<Input>& inputs);
  /// A side per input; the first is the baseline.
  static Report compare(const std::vector<Input>& inputs);

  Report() = default;
  Report(Report&&) = default;
  Report& operator=(Report&&) = default;
  ~Report() = default;
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  /// Takes LABEL=PER_HOUR, for the side of that name and every side with that label. Throws
  /// InputError for another form or an unknown label.
  void set_price(const std::string& text);
  /// Sets `gate`. Runs that a sweep lists but lacks, like all else in `notes`, are misses too.
  void check_slowdown(double percent, bool strict = false);

  std::vector<Side> sides;
  std::vector<Comparison> comparisons;  ///< Empty in a report.
  std::optional<Gate> gate;
  TrainingSize training_size;
  std::vector<std::string> notes;
  std::map<const Result*, const StoredResult*> stored;
};

/// The comparable case with the highest rate, if there is one. Where units differ, only the cases
/// with the unit of the first count.
const Case* fastest_case(const Side& side);

/// The run that holds the measured rates of most GPUs; null if none holds any.
const Result* run_with_rates(const Side& side);

}  // namespace ddpbench
