#include "importers/traces/rank_reading.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "importers/traces/kernel_tables.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

/// The part of a step in which the GPU waited for the host, and not for data or a collective.
double host_wait_ms(const TraceSpans& waits, TraceSpan step, TraceSpans explained) {
  double ms = 0;
  for (const TraceSpan& rest : parts_within(gaps_between(united(std::move(explained))), step)) {
    ms += total_ms(parts_within(waits, rest));
  }
  return ms;
}

std::vector<TracedStep> time_steps(const RankTrace& trace, const HostSteps& job,
                                   const GpuTimeline& gpu) {
  const std::vector<CollectiveCall> calls = find_collective_calls(trace, job, gpu);
  const TraceSpans waits = gpu.waits_for_host();
  std::vector<TracedStep> steps;
  for (const HostStep& host : job.steps) {
    const TraceSpan span = gpu.reached(host);
    const auto offset = [&](std::int64_t ns) { return TraceSpan{span.begin_ns, ns}.ms(); };
    const auto launched_from = [&](std::int64_t ns) {
      return std::ranges::lower_bound(calls, ns, {}, &CollectiveCall::launch_ns);
    };
    const auto first = launched_from(host.begin_ns);
    TracedStep step{.number = host.number,
                    .begin_ns = span.begin_ns,
                    .phases = {.step_ms = span.ms()},
                    .collectives = {first, launched_from(host.end_ns)},
                    .host_ms = host.ms()};
    if (first != calls.begin()) {
      step.phases.last_transfer_end_ms = std::min(0.0, offset(first[-1].running.end_ns));
    }
    TraceSpans explained;
    for (CollectiveCall& call : step.collectives) {
      // A wait that falls into the next step stays in that step's phase.
      call.blocked = {std::clamp(call.blocked.begin_ns, span.begin_ns, span.end_ns),
                      std::clamp(call.blocked.end_ns, span.begin_ns, span.end_ns)};
      explained.push_back(call.blocked);
    }
    for (const HostPhase& phase : host.phases) {
      const TraceSpan on_gpu = gpu.reached(phase);
      step.phases.intervals.push_back({.activity = phase.activity,
                                       .begin_ms = offset(on_gpu.begin_ns),
                                       .end_ms = offset(on_gpu.end_ns)});
      if (phase.activity != Activity::data) continue;
      step.loader_host_ms = step.loader_host_ms.value_or(0) + phase.ms();
      explained.push_back(on_gpu);
    }
    if (!gpu.work().empty()) step.host_wait_ms = host_wait_ms(waits, span, std::move(explained));
    steps.push_back(std::move(step));
  }
  return steps;
}

/// The profiler drops GPU work that ends after its window, and all of it once its buffer is full.
/// The GPU would seem idle in those steps.
void drop_unrecorded_steps(RankTrace& trace, HostSteps& job, const GpuTimeline& gpu) {
  const std::int64_t last_ns = gpu.last_launch_ns();
  if (gpu.work().empty() ||
      (!gpu.misses_later_launches() && job.steps.back().begin_ns <= last_ns)) {
    return;
  }
  const auto count =
      std::erase_if(job.steps, [&](const HostStep& step) { return step.end_ns > last_ns; });
  if (job.steps.empty()) {
    throw InputError(trace.origin.file.string() +
                     ": the GPU's activity ends before the first step does. Trace more steps, and "
                     "call torch.cuda.synchronize() before the profiler stops");
  }
  if (count == 0) return;
  trace.warnings.insert(fmt::format(
      "The record of the GPU's activity ends early, so the last steps are left out: {}.", count));
}

/// On a CPU, backward runs on the thread that calls it.
bool shows_use_of_gpu(const RankTrace& trace, const HostSteps& job) {
  return job.threads.size() > 1 || trace.origin.backend == "nccl" ||
         std::ranges::any_of(trace.events, [](const TraceEvent& event) {
           return event.name.starts_with("cudaLaunch") || event.name.starts_with("aten::cudnn_");
         });
}

}  // namespace

RankReading read_rank(RankTrace trace) {
  RankReading rank{.origin = trace.origin, .steps_from = "ddpbench"};
  HostSteps job;
  {
    const GpuTimeline gpu(trace);
    rank.totals = gpu.totals();
    for (RankStep& step : trace.recorded_steps) {
      rank.steps.push_back({.number = std::ssize(rank.steps), .phases = std::move(step)});
    }
    if (rank.steps.empty()) {
      job = find_host_steps(trace);
      drop_unrecorded_steps(trace, job, gpu);
      rank.steps_from = job.marked_by;
      rank.steps = time_steps(trace, job, gpu);
      rank.misses_gpu = gpu.work().empty() && shows_use_of_gpu(trace, job);
    }
  }
  rank.warnings = trace.warnings;
  rank.profile = make_kernel_tables(std::move(trace), job);
  return rank;
}

}  // namespace ddpbench
