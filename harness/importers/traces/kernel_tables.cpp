#include "importers/traces/kernel_tables.hpp"

#include <algorithm>
#include <unordered_map>

#include "analysis/profile/profiles.hpp"

namespace ddpbench {
namespace {

/// Puts backward's operators on the main thread, which only waits meanwhile, and everything into
/// ranges for the steps and phases.
void nest_in_steps(std::vector<TraceEvent>& events, const HostSteps& job) {
  std::vector<TraceEvent> ranges;
  std::vector<std::int64_t> edges;
  const auto add = [&](TraceEvent::Kind kind, std::string_view name, TraceSpan span) {
    ranges.push_back({kind, std::string(name), span.begin_ns, span.end_ns, job.main_thread,
                      kMostTraceEvents + 1 + ranges.size()});
    edges.insert(edges.end(), {span.begin_ns, span.end_ns});
  };
  for (const HostStep& step : job.steps) {
    add(TraceEvent::Kind::step, "step", step);
    for (const HostPhase& phase : step.phases) {
      add(TraceEvent::Kind::phase, kActivityNames.at(static_cast<std::size_t>(phase.activity)),
          phase);
    }
  }
  std::ranges::sort(edges);
  std::erase_if(events, [&](const TraceEvent& event) {
    if (!event.nests()) return false;
    const auto edge = std::ranges::upper_bound(edges, event.begin_ns);
    return !job.threads.contains(event.lane) || event.kind <= TraceEvent::Kind::phase ||
           (edge != edges.end() && *edge < event.end_ns);
  });
  // Some versions number a thread differently in operators and in calls to CUDA.
  const bool numbered_alike = std::ranges::any_of(events, [&](const TraceEvent& event) {
    return event.kind == TraceEvent::Kind::runtime && job.threads.contains(event.lane);
  });
  for (TraceEvent& event : events) {
    if (event.on_gpu() || (numbered_alike && !job.threads.contains(event.lane))) continue;
    event.lane = job.main_thread;
  }
  std::ranges::move(ranges, std::back_inserter(events));
  sort_events(events);
}

/// A call to CUDA, and the GPU's work for it, belong to the innermost range around the call.
void find_callers(std::vector<TraceEvent>& events, std::int64_t thread) {
  std::vector<const TraceEvent*> open;
  std::unordered_map<std::uint64_t, std::uint64_t> caller_by_launch;
  for (TraceEvent& event : events) {
    if (event.on_gpu() || event.lane != thread) continue;
    while (!open.empty() && open.back()->end_ns <= event.begin_ns) open.pop_back();
    if (event.nests()) {
      open.push_back(&event);
    } else if (!open.empty()) {
      caller_by_launch[event.id] = event.caller = open.back()->id;
    }
  }
  for (TraceEvent& event : events) {
    const auto found = event.on_gpu() ? caller_by_launch.find(event.id) : caller_by_launch.end();
    if (found != caller_by_launch.end() && event.id != 0) event.caller = found->second;
  }
}

}  // namespace

std::optional<Profile> make_kernel_tables(RankTrace trace, const HostSteps& job) {
  std::vector<TraceEvent>& events = trace.events;
  if (!job.steps.empty()) nest_in_steps(events, job);
  const auto step = std::ranges::find(events, TraceEvent::Kind::step, &TraceEvent::kind);
  if (step == events.end()) return std::nullopt;
  find_callers(events, step->lane);
  return summarise_trace(events, trace.origin.rank.value_or(0), trace.origin.device.has_value());
}

}  // namespace ddpbench
