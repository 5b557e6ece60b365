#include "importers/traces/collective_calls.hpp"

#include <algorithm>

namespace ddpbench {
namespace {

using Calls = std::vector<CollectiveCall>;

constexpr std::string_view kGlooMark = "gloo:";

/// Gives each call the longest stall that it overlaps; shorter ones are the gaps between any two
/// kernels. Of several calls in one stall, each gets the time until its own end.
void share_stalls(Calls& calls, const TraceSpans& stalls) {
  std::ranges::stable_sort(calls, {}, [](const auto& call) { return call.running.end_ns; });
  std::int64_t taken_ns = -kFarNs;
  for (CollectiveCall& call : calls) {
    const TraceSpans parts =
        parts_within(stalls, {std::max(taken_ns, call.running.begin_ns), call.running.end_ns});
    call.blocked = {call.running.end_ns, call.running.end_ns};
    if (parts.empty()) continue;
    call.blocked = std::ranges::max(parts, {}, &TraceSpan::ms);
    taken_ns = call.blocked.end_ns;
  }
}

Calls nccl_calls(const GpuTimeline& gpu) {
  Calls calls;
  TraceSpans stalls = gpu.stalls();
  for (const GpuWork& work : gpu.work()) {
    if (work.collective == nullptr) continue;
    calls.push_back(
        {.facts = *work.collective, .launch_ns = work.launch.begin_ns, .running = work});
    if (work.on_compute_stream) stalls.push_back(work);
  }
  share_stalls(calls, united(std::move(stalls)));
  return calls;
}

/// When the training threads ran no operator. These stretches end where a step or a phase does.
TraceSpans host_stalls(const RankTrace& trace, const HostSteps& job) {
  TraceSpans busy;
  for (const TraceEvent& event : trace.events) {
    if (event.kind == TraceEvent::Kind::op && job.threads.contains(event.lane) &&
        !event.name.ends_with("wait_tensor")) {
      busy.push_back({event.begin_ns, event.end_ns});
    }
  }
  const auto add_ends = [&](TraceSpan span) {
    busy.insert(busy.end(), {{span.begin_ns, span.begin_ns}, {span.end_ns, span.end_ns}});
  };
  for (const HostStep& step : job.steps) {
    add_ends(step);
    for (const HostPhase& phase : step.phases) {
      add_ends(phase);
      if (phase.activity == Activity::data) busy.push_back(phase);
    }
  }
  return gaps_between(united(std::move(busy)));
}

/// Gloo runs on threads of its own, and the host waits for it.
Calls gloo_calls(const RankTrace& trace, const HostSteps& job, const GpuTimeline& gpu) {
  Calls calls;
  for (const TraceEvent& mark : trace.marks) {
    if (!mark.name.starts_with(kGlooMark)) continue;
    calls.push_back({.facts = {mark.name.substr(kGlooMark.size())},
                     .launch_ns = mark.begin_ns,
                     .running = {mark.begin_ns, mark.end_ns}});
  }
  if (calls.empty()) return calls;
  share_stalls(calls, host_stalls(trace, job));
  for (CollectiveCall& call : calls) call.blocked = gpu.reached(call.blocked);
  return calls;
}

TraceSpans ranges_named(const std::vector<TraceEvent>& events, std::string_view start) {
  TraceSpans ranges;
  for (const TraceEvent& event : events) {
    if (event.nests() && event.name.starts_with(start)) {
      ranges.push_back({event.begin_ns, event.end_ns});
    }
  }
  return united(std::move(ranges));
}

}  // namespace

Calls find_collective_calls(const RankTrace& trace, const HostSteps& job, const GpuTimeline& gpu) {
  Calls calls = nccl_calls(gpu);
  // Beside NCCL, Gloo carries only small messages between the hosts, and the two would overlap.
  if (calls.empty()) calls = gloo_calls(trace, job, gpu);
  const TraceSpans sync_bn = ranges_named(trace.events, "SyncBatchNorm");
  const TraceSpans ddp_forward = ranges_named(trace.marks, "DistributedDataParallel.forward");
  for (CollectiveCall& call : calls) {
    if (covers(sync_bn, call.launch_ns)) {
      call.activity = Activity::sync_bn;
    } else if (call.facts.name == "broadcast" && covers(ddp_forward, call.launch_ns)) {
      call.activity = Activity::broadcast;
    }
  }
  std::ranges::stable_sort(calls, {}, &CollectiveCall::launch_ns);
  return calls;
}

}  // namespace ddpbench
