#include "engine/studies/measure/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/studies/measure/pace.hpp"
#include "ledger/interval_file.hpp"
#include "ledger/ledger.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

constexpr double kPlainProgressEveryMs = 5000;

}  // namespace

Recorder::Recorder(Job& job, const Rendezvous& rendezvous, const Device& device, Timeline& timeline,
                   RunRecord* record, std::optional<int> requested_steps,
                   std::optional<double> requested_s)
    : store_(rendezvous.store().connect_again()),
      queue_(rendezvous.name() + "/steps"),
      rank_(rendezvous.rank()),
      timeline_(timeline),
      record_(record),
      requested_steps_(requested_steps),
      requested_s_(requested_s),
      has_peers_(rendezvous.size() > 1),
      join_(static_cast<std::size_t>(rendezvous.size())) {
  thread_.emplace(kPeriod, [this, &job, &device] {
    job.guarded([&] {
      device.make_current();
      const std::lock_guard lock(mutex_);
      drain();
      if (record_ != nullptr) show_progress();
    });
  });
}

std::vector<double> Recorder::warmup_ms() {
  const std::lock_guard lock(mutex_);
  drain();
  return warmup_ms_;
}

void Recorder::drain() {
  for (RankStep& step : timeline_.take_finished()) {
    if (static_cast<std::int64_t>(warmup_ms_.size()) < warmup_steps_) {
      warmup_ms_.push_back(step.step_ms);
      continue;
    }
    const std::int64_t number = std::ssize(measured_ms_);
    measured_ms_.push_back(step.step_ms);
    if (rank_ == 0) {
      join_.add(0, number, std::move(step));
    } else {
      store_.push(queue_, to_interval_line({rank_, number, std::move(step)}));
    }
  }
  if (record_ != nullptr) collect();
}

void Recorder::collect() {
  if (has_peers_) {
    for (const std::string& line : store_.pop_all(queue_)) {
      RecordedStep sent = parse_interval_line(line);
      join_.add(sent.rank, sent.number, std::move(sent.step));
    }
  }
  while (const auto step = join_.take()) {
    const StepLedger ledger = make_ledger(*step);
    joined_steps_ = record_->add(ledger);
    if (listener_) listener_(ledger);
    joined_ms_ += step->front().step_ms;
  }
}

void Recorder::show_progress() {
  if (!log::is_terminal() && host_ms() - shown_at_ms_ < kPlainProgressEveryMs) return;
  shown_at_ms_ = host_ms();
  if (joined_steps_ == 0) {
    const bool warm = static_cast<std::int64_t>(warmup_ms_.size()) >= warmup_steps_;
    return log::progress(warm ? "measuring"
                              : fmt::format("warm-up step {}", warmup_ms_.size() + 1));
  }
  const double step_ms = joined_ms_ / static_cast<double>(joined_steps_);
  const std::int64_t total =
      std::max(joined_steps_, expected_steps(requested_steps_, requested_s_, step_ms));
  log::progress(fmt::format("step {}/{}: {:.1f} ms per step, ETA {:.0f} s", joined_steps_, total,
                            step_ms, static_cast<double>(total - joined_steps_) * step_ms / 1000));
}

void Recorder::listen(std::function<void(const StepLedger&)> listener) {
  const std::lock_guard lock(mutex_);
  listener_ = std::move(listener);
}

void Recorder::catch_up(std::int64_t measured_steps) {
  const std::lock_guard lock(mutex_);
  for (drain(); record_ != nullptr && joined_steps_ < measured_steps; drain()) sleep_ms(1);
}

void Recorder::finish(std::int64_t measured_steps) {
  thread_.reset();
  catch_up(measured_steps);
  log::clear_progress();
}

}  // namespace ddpbench
