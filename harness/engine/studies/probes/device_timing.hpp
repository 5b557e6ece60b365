#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/studies/session/session.hpp"

// The probes' work on tensors, timed by the device's own clock.
namespace ddpbench {

struct CollectiveTiming {
  double time_us = 0;  ///< The mean over the iterations, on the rank that took longest.
  std::int64_t iterations = 0;
  bool correct = false;  ///< On every rank.
};

/// Times collectives of single-precision values. All ranks of the group make the same calls, and
/// get the same answers.
class CollectiveTimer {
 public:
  /// Connects these ranks, under a name that is unique in the job.
  CollectiveTimer(Session& session, const std::vector<int>& ranks, const std::string& name);
  ~CollectiveTimer();
  CollectiveTimer(const CollectiveTimer&) = delete;
  CollectiveTimer& operator=(const CollectiveTimer&) = delete;

  std::string transport() const;
  CollectiveTiming all_reduce(std::int64_t bytes);
  /// `bytes` from each rank.
  CollectiveTiming all_gather(std::int64_t bytes);

 private:
  CollectiveTiming repeat(bool correct, const std::function<void()>& collective);
  double slowest_ms(std::int64_t iterations, const std::function<void()>& collective);

  const Device& device_;
  std::unique_ptr<Group> group_;
  Rendezvous rendezvous_;
};

/// The time of one call of `work` on the device: the median of three means that together take about
/// `window_ms`.
double typical_ms(const Device& device, double window_ms, const std::function<void()>& work);

/// The bandwidth, in GB/s, of copies of this size from pinned memory to the GPU. `ready` is called
/// just before the timed copies.
double host_to_device_gb_per_s(const Device& device, std::int64_t bytes,
                               const std::function<void()>& ready);

/// How many images per second this rank's device trains on alone, with its input already there.
double device_images_per_s(Session& session, const Config& config);

}  // namespace ddpbench
