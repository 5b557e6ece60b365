#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ledger/ledger.hpp"
#include "results/schema/epochs.hpp"

namespace ddpbench {

struct EpochStep {
  double step_s = 0;
  double data_wait_s = 0;  ///< On the rank that waited longest, which holds up all.
};

EpochStep epoch_step(const StepLedger& step);

/// What was timed in a run of whole epochs, besides its rows.
struct JobTimes {
  double initialisation_s = 0;
  /// The first updates, which autotune and are not measured. They lie within the first epoch.
  std::int64_t set_up_steps = 0;
  double set_up_s = 0;
  std::vector<EpochStep> steps;  ///< All later ones.
  std::vector<double> buffers_s;
  std::vector<double> evaluation_data_s;
  std::vector<double> evaluation_s;
};

/// From the rows so far. Null without a target, or without training and validation.
std::optional<TimeToAccuracy> time_to(Figure percent, const EpochReport& report,
                                      const JobTimes& times);

/// Adds the table of phases and each epoch's data wait.
void complete_epochs(EpochReport& report, const JobTimes& times);

}  // namespace ddpbench
