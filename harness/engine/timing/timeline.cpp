#include "engine/timing/timeline.hpp"

#include <algorithm>
#include <utility>

#include "support/system.hpp"

namespace ddpbench {

Timeline::Mark Timeline::mark() {
  if (!clock_) return {};
  return {clock_->stamp(), host_ms()};
}

void Timeline::add(Span span) {
  if (!clock_) return;
  const std::lock_guard lock(mutex_);
  current_.spans.push_back(std::move(span));
}

void Timeline::record_moment(Activity activity) {
  const Mark now = mark();
  add({activity, 0, now, now});
}

Timeline::Script Timeline::capture(const std::function<void()>& work) {
  Script script;
  const auto swap_spans = [&] {
    const std::lock_guard lock(mutex_);
    script.spans_.swap(current_.spans);
  };
  swap_spans();
  work();
  swap_spans();
  return script;
}

void Timeline::replay(const Script& script, const std::function<void()>& launch) {
  if (!clock_) return launch();
  auto& clock = dynamic_cast<ReplayClock&>(*clock_);
  clock.prepare_replay();
  launch();
  const double now = host_ms();
  for (const Span& span : script.spans_) {
    add({span.activity,
         span.bytes,
         {clock.replayed(span.begin.stamp), now},
         {clock.replayed(span.end.stamp), now}});
  }
}

void Timeline::start() {
  Mark now = mark();
  const std::lock_guard lock(mutex_);
  current_ = {.begin = std::move(now)};
}

void Timeline::end_step() {
  if (!clock_) return;
  const Mark now = mark();
  const std::lock_guard lock(mutex_);
  current_.end = now;
  queued_.push_back(std::exchange(current_, {.begin = now, .follows_previous = true}));
}

RankStep Timeline::resolve(const Step& step) {
  const auto offset = [&](const Mark& at) {
    return clock_->ms_between(step.begin.stamp, at.stamp);
  };
  const auto began = clock_->host_time(step.begin.stamp);
  RankStep out{.step_ms = offset(step.end),
               .last_transfer_end_ms = step.follows_previous ? last_transfer_end_ms_ : 0};
  last_transfer_end_ms_ = 0;
  for (const Span& span : step.spans) {
    StepInterval interval{.activity = span.activity,
                          .begin_ms = offset(span.begin),
                          .end_ms = offset(span.end),
                          .bytes = span.bytes};
    if (began) {
      const double lead = *began + interval.end_ms - span.end.queued_ms;
      interval.lead_ms = static_cast<float>(std::max(0.0, lead));
    }
    if (span.activity == Activity::bucket) last_transfer_end_ms_ = interval.end_ms - out.step_ms;
    out.intervals.push_back(interval);
  }
  return out;
}

std::vector<RankStep> Timeline::take_finished() {
  std::vector<RankStep> finished;
  while (true) {
    std::unique_lock lock(mutex_);
    if (queued_.empty()) return finished;
    // The training thread only appends, so the front stays where it is while unlocked.
    const Step& front = queued_.front();
    lock.unlock();
    // Compute waits for the transfers, so every stamp of a step comes before its end.
    if (!clock_->reached(front.end.stamp)) return finished;
    finished.push_back(resolve(front));
    lock.lock();
    const Step done = std::move(queued_.front());
    queued_.pop_front();
    lock.unlock();
  }
}

}  // namespace ddpbench
