#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/import_options.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Reads the `:::MLLOG {...}` events of MLPerf Training, which time epochs or blocks of samples
/// rather than steps.
class MlperfReader {
 public:
  /// Returns whether the line holds an event.
  bool read(std::string_view line);

  /// One result, without its label and file name, for each run that has a rate or a score.
  std::vector<Result> results(const ImportOptions& options) const;

 private:
  struct Event;

  /// The intervals of one kind, such as the epochs, that have ended.
  struct Intervals {
    void start(const Event& event, double evaluation_s);
    void stop(const Event& event, double evaluation_s);

    int count = 0;
    double seconds = 0;  ///< Without the evaluation within them.
    double samples = 0;  ///< Where their events count samples.
    double steps = 0;    ///< Where their events count steps.
    Figure started_s;
    double evaluation_before_s = 0;
    Figure samples_before;
    Figure steps_before;
  };

  struct Run {
    std::string benchmark;
    Figure global_batch;
    Figure train_samples;
    Figure started_s;
    Figure stopped_s;
    bool succeeded = false;
    Figure last_epoch;  ///< At the last evaluation. It may be a fraction.
    Intervals epochs;
    Intervals blocks;
    Intervals evaluations;
    double own_rates = 0;  ///< How many the log states, and the sum of their inverses.
    double own_seconds_per_sample = 0;
    std::int64_t unread = 0;
  };

  void take(const Event& event);
  static Result result_of(const Run& run, const ImportOptions& options);

  std::vector<Run> runs_;
};

}  // namespace ddpbench
