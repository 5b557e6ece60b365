#pragma once

#include <memory>
#include <optional>

namespace ddpbench {

/// A device's own timeline. Taking a stamp never waits for the device; stamps are read later, by
/// another thread. A clock must outlive its stamps.
class Clock {
 public:
  using Stamp = std::shared_ptr<void>;

  virtual ~Clock() = default;

  /// The moment at which the device finishes what the calling thread's stream holds so far.
  virtual Stamp stamp() = 0;
  virtual bool reached(const Stamp& stamp) = 0;
  virtual double ms_between(const Stamp& first, const Stamp& second) = 0;
  /// When a reached stamp ran, by host_ms(). Null where the host and the device are the same.
  virtual std::optional<double> host_time(const Stamp& stamp) = 0;
};

/// A clock whose stamps may also be taken while a graph is captured. Those mark places in it.
class ReplayClock : public Clock {
 public:
  /// Call before each launch of a graph.
  virtual void prepare_replay() = 0;
  /// The moment at which that launch passes a place.
  virtual Stamp replayed(const Stamp& place) = 0;
};

std::unique_ptr<Clock> make_host_clock();
/// For the calling thread's current GPU.
std::unique_ptr<Clock> make_cuda_clock();
std::unique_ptr<ReplayClock> make_cuda_replay_clock();
std::unique_ptr<Clock> make_clock(bool on_gpu);

}  // namespace ddpbench
