#pragma once

#include <cstdint>
#include <vector>

#include "importers/traces/rank_trace.hpp"
#include "importers/traces/spans.hpp"
#include "results/schema/traced.hpp"

namespace ddpbench {

/// A kernel or a copy.
struct GpuWork : TraceSpan {
  const TraceEvent* event = nullptr;
  TraceSpan launch;  ///< The host's call.
  const CollectiveFacts* collective = nullptr;
  bool on_compute_stream = false;
};

/// What a rank's GPU did, and when the host asked for it. It points into the trace.
class GpuTimeline {
 public:
  explicit GpuTimeline(const RankTrace& trace);

  /// By beginning. Empty for a trace without GPU activity.
  const std::vector<GpuWork>& work() const { return work_; }

  /// When the GPU would have passed a CUDA event that the host recorded at this time: that is, at
  /// once, or after all earlier work on the compute stream.
  std::int64_t reached_ns(std::int64_t host_ns) const;
  TraceSpan reached(TraceSpan host) const {
    return {reached_ns(host.begin_ns), reached_ns(host.end_ns)};
  }

  /// When the compute stream stood still although the host was ready: it had launched the next
  /// kernel, or was itself waiting for the GPU.
  TraceSpans stalls() const;
  /// When no stream computed or copied, because the host had not yet launched the next work.
  TraceSpans waits_for_host() const;
  /// The last launch whose work the trace holds, and whether the host launched more after it.
  std::int64_t last_launch_ns() const { return last_launch_ns_; }
  bool misses_later_launches() const { return misses_later_launches_; }
  /// Only the figures that cover the whole trace.
  TracedRank totals() const;

 private:
  void find_launches(const RankTrace& trace);
  void find_compute_stream();
  void index_by_launch();

  std::vector<GpuWork> work_;
  TraceSpans synchronisations_;
  std::int64_t last_launch_ns_ = -kFarNs;
  bool misses_later_launches_ = false;
  /// From each launch to the end of all that was launched on the compute stream up to it.
  std::vector<TraceSpan> queued_;
};

}  // namespace ddpbench
