#pragma once

#include <memory>
#include <optional>

#include "analysis/profile/job_phases.hpp"
#include "engine/stock/engine.hpp"
#include "engine/stock/validation.hpp"
#include "engine/studies/measure/recorder.hpp"
#include "engine/studies/measure/training.hpp"

namespace ddpbench {

/// Divides a case's steps into epochs, and validates between them. Every rank makes each call.
class EpochRun {
 public:
  /// `initialisation_s` is the job's time so far.
  EpochRun(const Training& training, Feed& feed, double initialisation_s);

  /// The first steps, which count towards the first epoch but are not measured; and the rest.
  int set_up_steps() const { return static_cast<int>(times_.set_up_steps); }
  int measured_steps() const;

  /// Before the first step. The recorder must end before this does.
  void take_steps_from(Recorder& recorder);
  void before_step();
  void after_step();
  /// The time between epochs so far, which belongs to no step.
  double between_ms() const { return between_ms_; }
  /// After the last step.
  void finish();
  /// Writes the predictions of the last validation, on rank 0.
  void save_predictions() const;

 private:
  double elapsed_s() const;
  void conclude_epoch();
  void run_validation(EpochRow& row);
  void score(EpochRow& row) const;
  void warn(const std::string& warning, const char* caveat = nullptr) const;
  void publish() const;

  Training training_;
  Feed& feed_;
  Recorder* recorder_ = nullptr;
  std::optional<ValidationSet> validation_;
  double began_ms_;
  double epoch_began_ms_ = 0;
  double epoch_ended_ms_ = 0;
  double between_ms_ = 0;
  std::int64_t done_ = 0;
  at::Tensor loss_sum_;
  EpochReport report_;
  JobTimes times_;              ///< The recorder's thread adds the steps, within an epoch.
  std::vector<Guess> guesses_;  ///< The latest of all ranks, on rank 0.
};

}  // namespace ddpbench
