#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/timing/clock.hpp"
#include "ledger/intervals.hpp"

namespace ddpbench {

/// Records what one rank does in each step, without waiting for the device.
class Timeline {
 public:
  /// Records nothing.
  Timeline() = default;
  explicit Timeline(std::unique_ptr<Clock> clock) : clock_(std::move(clock)) {}

  /// Starts a step now. Later steps start where the one before ends, so no time goes unrecorded.
  void start();
  void end_step();

  /// Runs `work` as one interval of the current step. Callable from any thread.
  template <class Work>
  void record(Activity activity, Work&& work, std::int64_t bytes = 0) {
    Mark begin = mark();
    std::forward<Work>(work)();
    add({activity, bytes, std::move(begin), mark()});
  }
  void record_moment(Activity activity);

  /// The intervals of a CUDA graph.
  class Script;
  /// Returns what `work` records, which is no part of the current step. Needs a ReplayClock.
  Script capture(const std::function<void()>& work);
  /// Runs `launch`, which replays that graph, and adds its intervals to the current step.
  void replay(const Script& script, const std::function<void()>& launch);

  /// The steps that the device has finished since the last call. One thread at a time.
  std::vector<RankStep> take_finished();

 private:
  struct Mark {
    Clock::Stamp stamp;
    double queued_ms = 0;
  };
  struct Span {
    Activity activity;
    std::int64_t bytes;
    Mark begin;
    Mark end;
  };
  struct Step {
    Mark begin;
    Mark end;
    bool follows_previous = false;
    std::vector<Span> spans;
  };

  Mark mark();
  void add(Span span);
  RankStep resolve(const Step& step);

  std::unique_ptr<Clock> clock_;
  std::mutex mutex_;
  Step current_;
  std::deque<Step> queued_;
  double last_transfer_end_ms_ = 0;
};

class Timeline::Script {
  friend Timeline;
  std::vector<Span> spans_;
};

}  // namespace ddpbench
