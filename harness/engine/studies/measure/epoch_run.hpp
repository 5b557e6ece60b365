#pragma once

#include <map>
#include <memory>
#include <optional>

#include "analysis/profile/job_phases.hpp"
#include "engine/stock/trainer.hpp"
#include "engine/stock/validation.hpp"
#include "engine/studies/measure/recorder.hpp"
#include "engine/studies/measure/training.hpp"

namespace ddpbench {

/// The feed of an image folder in a run of whole epochs. As a DataLoader does, it starts each epoch
/// with new workers and an empty queue.
class EpochFeed final : public Feed {
 public:
  using Maker = std::function<std::unique_ptr<Feed>(const Config&)>;

  EpochFeed(Config config, Maker make) : config_(std::move(config)), make_(std::move(make)) {}

  /// The device must be idle.
  void end_epoch();

  Batch next() override;
  bool copies() const override { return feed_->copies(); }
  void await_copy() override { feed_->await_copy(); }
  std::vector<CorruptImage> corrupt() const override;
  LoaderTimes loader_times() const override;

 private:
  Config config_;
  Maker make_;
  std::unique_ptr<Feed> feed_;
  std::map<std::string, CorruptImage> earlier_corrupt_;
  LoaderTimes earlier_times_;
};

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
  /// Writes those of the last validation, on rank 0.
  void save_predictions() const;

 private:
  double elapsed_s() const;
  void conclude_epoch();
  void run_validation(EpochRow& row);
  void score(EpochRow& row) const;
  void warn(const std::string& warning, const char* caveat = nullptr) const;
  void publish() const;

  Training training_;
  Trainer& trainer_;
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
