#include "engine/studies/measure/epoch_run.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "engine/dist/job/gather.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/measure/pace.hpp"
#include "ledger/statistics.hpp"
#include "report/run/epoch_blocks.hpp"
#include "results/schema/caveats.hpp"
#include "support/csv.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::optional<ValidationSet> validation_of(const Training& training) {
  const Config& config = training.config;
  const Device& device = training.session.device();
  if (const auto own = training.session.inputs().own_data(config)) {
    return own->make_validation_set(config, device.torch_device());
  }
  const auto images = training.session.inputs().validation(config);
  if (!images) return std::nullopt;
  return validation_set(images, config.image_size, training.workers, device.gpu().has_value());
}

/// The guesses travel as raw bytes, like a tensor. This is part of the measured validation time,
/// which converting each guess to JSON would lengthen.
std::vector<Guess> gather_guesses(Rendezvous& rendezvous, const std::vector<Guess>& own) {
  const std::string bytes =
      join(gather_on_rank_0(
               rendezvous, {reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Guess)}),
           "");
  std::vector<Guess> all(bytes.size() / sizeof(Guess));
  if (!all.empty()) std::memcpy(all.data(), bytes.data(), bytes.size());
  std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.image < b.image; });
  return all;
}

}  // namespace

EpochRun::EpochRun(const Training& training, Feed& feed, double initialisation_s)
    : training_(training), feed_(feed), began_ms_(host_ms() - 1000 * initialisation_s) {
  const Config& config = training_.config;
  validation_ = validation_of(training_);
  if (config.epochs->count > 0) {
    const std::int64_t per_epoch = training_.session.inputs().steps_per_epoch(config);
    report_.steps_per_epoch = per_epoch;
    times_.set_up_steps = std::min<std::int64_t>(
        {config.warmup.value_or(kSetUpSteps), per_epoch, config.epochs->count * per_epoch - 1});
    training_.engine.optimizer().plan(*config.epochs, per_epoch);
    if (times_.set_up_steps < std::min(config.warmup.value_or(kSetUpSteps), kSetUpSteps)) {
      warn("The epochs are so short that the measured steps hold one-time set-up work.");
    }
  }
  training_.session.device().synchronize();
  times_.initialisation_s = elapsed_s();
  epoch_began_ms_ = host_ms();
}

double EpochRun::elapsed_s() const { return (host_ms() - began_ms_) / 1000; }

int EpochRun::measured_steps() const {
  return static_cast<int>(training_.config.epochs->count * report_.steps_per_epoch.value_or(0) -
                          times_.set_up_steps);
}

void EpochRun::take_steps_from(Recorder& recorder) {
  recorder_ = &recorder;
  recorder.listen([this](const StepLedger& step) { times_.steps.push_back(epoch_step(step)); });
}

void EpochRun::before_step() {
  if (done_ == 0 || done_ % *report_.steps_per_epoch != 0) return;
  const double paused_ms = host_ms();
  conclude_epoch();
  epoch_began_ms_ = host_ms();
  between_ms_ += epoch_began_ms_ - paused_ms;
  training_.timeline.start();
}

void EpochRun::after_step() {
  loss_sum_ = loss_sum_.defined() ? loss_sum_ + training_.engine.loss() : training_.engine.loss();
  const bool ends_epoch = ++done_ % *report_.steps_per_epoch == 0;
  if (!ends_epoch && done_ != times_.set_up_steps) return;
  training_.session.device().synchronize();
  epoch_ended_ms_ = host_ms();
  if (done_ == times_.set_up_steps) times_.set_up_s = (epoch_ended_ms_ - epoch_began_ms_) / 1000;
}

void EpochRun::finish() { conclude_epoch(); }

void EpochRun::conclude_epoch() {
  const Config& config = training_.config;
  training_.session.job().progress("ending an epoch");
  EpochRow row;
  if (done_ > 0) {
    recorder_->catch_up(done_ - times_.set_up_steps);
    const auto steps = static_cast<double>(*report_.steps_per_epoch);
    row.epoch = static_cast<int>(done_ / *report_.steps_per_epoch);
    row.train_s = (epoch_ended_ms_ - epoch_began_ms_) / 1000;
    row.images_per_s =
        steps * *config.batch_size * config.accumulate * config.world_size / *row.train_s;
    row.lr = training_.engine.optimizer().rate();
    const double own = std::exchange(loss_sum_, {}).item<double>() / steps;
    const std::vector<double> losses = all_gather_values(training_.rendezvous, own);
    if (std::isfinite(mean(losses))) row.loss = mean(losses);
    feed_.end_epoch();
  }
  if (training_.group != nullptr && done_ > 0) {
    const double shared_ms = host_ms();
    share_buffers(training_.engine.evaluated_model(), *training_.group, config.epochs->average_bn);
    training_.session.device().synchronize();
    times_.buffers_s.push_back((host_ms() - shared_ms) / 1000);
  }
  if (validation_) run_validation(row);
  row.elapsed_s = elapsed_s();
  report_.rows.push_back(row);
  report_.target = time_to(config.epochs->target_percent, report_, times_);
  if (training_.record != nullptr) {
    log::info(describe_epoch(row, config.epochs->count));
    publish();
    training_.record->save();
  }
  training_.rendezvous.barrier();
}

void EpochRun::run_validation(EpochRow& row) {
  const double began_ms = host_ms();
  RankValidation own = validate(training_.engine.evaluated_model(), *validation_, training_.config,
                                training_.rendezvous.rank(), training_.session.device(),
                                [&] { training_.session.job().progress("validating"); });
  const double finished_ms = host_ms();
  guesses_ = gather_guesses(training_.rendezvous, own.guesses);
  if (training_.record == nullptr) return;
  // The last batch ends when the slowest rank's does.
  own.compute_s.back() += (host_ms() - finished_ms) / 1000;
  row.validation_s = (host_ms() - began_ms) / 1000;
  for (const double seconds : own.wait_s) times_.evaluation_data_s.push_back(seconds);
  for (const double seconds : own.compute_s) times_.evaluation_s.push_back(seconds);
  score(row);
}

void EpochRun::score(EpochRow& row) const {
  std::int64_t judged = 0;
  double first = 0;
  double among_five = 0;
  for (const Guess& guess : guesses_) {
    if (guess.label == kUndecoded) continue;
    ++judged;
    first += guess.predicted == guess.label ? 1 : 0;
    among_five += guess.in_top5;
  }
  row.validated_images = judged;
  const auto own = training_.session.inputs().own_data(training_.config);
  if (judged == 0 || (own && !own->has_true_labels())) return;
  row.top1_percent = 100 * first / static_cast<double>(judged);
  row.top5_percent = 100 * among_five / static_cast<double>(judged);
}

void EpochRun::warn(const std::string& warning, const char* caveat) const {
  if (training_.record == nullptr) return;
  training_.record->edit([&](Result& result) {
    if (caveat != nullptr) add_caveat(result, caveat);
    result.warnings.push_back(warning);
  });
}

void EpochRun::publish() const {
  const auto report = std::make_shared<EpochReport>(report_);
  complete_epochs(*report, times_);
  training_.record->edit([&](Result& result) { result.epochs = report; });
}

void EpochRun::save_predictions() const {
  if (training_.record == nullptr || !validation_) return;
  const auto images = training_.session.inputs().validation(training_.config);
  std::string table = csv_row({"image", "label", "predicted"});
  std::vector<std::string> undecoded;
  std::int64_t unanswered = 0;
  for (const Guess& guess : guesses_) {
    const std::string name =
        images ? images->name(static_cast<std::size_t>(guess.image)) : std::to_string(guess.image);
    if (guess.label == kUndecoded) {
      undecoded.push_back(name);
    } else if (guess.predicted == kNoAnswer) {
      ++unanswered;
      table += csv_row({csv_text(name), std::to_string(guess.label), ""});
    } else {
      table +=
          csv_row({csv_text(name), std::to_string(guess.label), std::to_string(guess.predicted)});
    }
  }
  write_file_atomically(training_.folder / kPredictionsFile, table);
  if (unanswered > 0) {
    warn(fmt::format("The model's output was not a number for {} image(s), which count as wrong.",
                     unanswered));
  }
  if (!undecoded.empty()) {
    warn(fmt::format("Validation left out {} image(s) that cannot be decoded, such as {}.",
                     undecoded.size(), undecoded[0]),
         "corrupt_images");
  }
}

}  // namespace ddpbench
