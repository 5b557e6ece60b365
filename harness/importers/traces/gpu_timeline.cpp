#include "importers/traces/gpu_timeline.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace ddpbench {
namespace {

/// An idle GPU starts a kernel within this time after its launch.
constexpr std::int64_t kLaunchLatencyNs = 100'000;

/// Calls `visit` with each stretch in which none of the chosen work runs, and the work that ends
/// it. The last stretch has none.
void for_each_gap(const std::vector<GpuWork>& all, const auto& is_chosen, const auto& visit) {
  std::int64_t busy_until_ns = -kFarNs;
  for (const GpuWork& work : all) {
    if (!is_chosen(work)) continue;
    if (work.begin_ns > busy_until_ns) visit(TraceSpan{busy_until_ns, work.begin_ns}, &work);
    busy_until_ns = std::max(busy_until_ns, work.end_ns);
  }
  visit(TraceSpan{busy_until_ns, kFarNs}, static_cast<const GpuWork*>(nullptr));
}

bool is_compute_kernel(const GpuWork& work) {
  return work.event->kind == TraceEvent::Kind::kernel && work.collective == nullptr;
}

}  // namespace

GpuTimeline::GpuTimeline(const RankTrace& trace) {
  for (const TraceEvent& event : trace.events) {
    if (event.kind == TraceEvent::Kind::runtime && event.name.ends_with("Synchronize")) {
      synchronisations_.push_back({event.begin_ns, event.end_ns});
    }
    if (!event.on_gpu()) continue;
    const auto facts = trace.collectives.find({event.id, event.begin_ns});
    work_.push_back({{event.begin_ns, event.end_ns}, &event});
    if (facts != trace.collectives.end()) work_.back().collective = &facts->second;
  }
  synchronisations_ = united(std::move(synchronisations_));
  find_launches(trace);
  find_compute_stream();
  index_by_launch();
  for (const GpuWork& work : work_)
    last_launch_ns_ = std::max(last_launch_ns_, work.launch.begin_ns);
  // The driver's call for the same kernel may lie within the runtime's, so one more is no sign.
  misses_later_launches_ = std::ranges::count_if(trace.events, [&](const TraceEvent& event) {
                             return event.kind == TraceEvent::Kind::runtime &&
                                    event.begin_ns > last_launch_ns_ &&
                                    event.name.find("LaunchKernel") != std::string::npos;
                           }) > 1;
}

void GpuTimeline::find_launches(const RankTrace& trace) {
  std::unordered_map<std::uint64_t, const TraceEvent*> calls;
  for (const TraceEvent& event : trace.events) {
    if (event.kind == TraceEvent::Kind::runtime && event.id != 0) calls.emplace(event.id, &event);
  }
  // Work without a recorded launch was launched before it began, and before the next in its stream.
  std::map<std::int64_t, std::int64_t> next_launch_ns;
  auto first_known = work_.end();
  for (auto work = work_.end(); work != work_.begin();) {
    --work;
    std::int64_t& next_ns = next_launch_ns.try_emplace(work->event->lane, kFarNs).first->second;
    const std::int64_t latest_ns = std::min(next_ns, work->begin_ns);
    work->launch = {latest_ns, latest_ns};
    if (const auto call = calls.find(work->event->id); call != calls.end()) {
      work->launch = {call->second->begin_ns, call->second->end_ns};
      // A graph's branches run on streams of their own, and its one launch waits for them all.
      work->on_compute_stream =
          work->collective == nullptr && call->second->name.ends_with("GraphLaunch");
      first_known = work;
    }
    next_ns = work->launch.begin_ns;
  }
  if (first_known == work_.end()) return;
  // What ran before the first known launch's work was launched before the trace began.
  for (auto work = work_.begin(); work != first_known; ++work) work->launch = {-kFarNs, -kFarNs};
}

void GpuTimeline::find_compute_stream() {
  std::map<std::int64_t, double> busy_ms;
  for (const GpuWork& work : work_) {
    if (is_compute_kernel(work)) busy_ms[work.event->lane] += work.ms();
  }
  if (busy_ms.empty()) return;
  const auto lane = std::ranges::max_element(busy_ms, {}, [](auto& e) { return e.second; })->first;
  for (GpuWork& work : work_) work.on_compute_stream |= work.event->lane == lane;
}

void GpuTimeline::index_by_launch() {
  // If the first work had to wait, the GPU was still busy with steps that the trace does not hold.
  const auto first = std::ranges::find_if(work_, [](const GpuWork& work) {
    return work.on_compute_stream || work.collective != nullptr;
  });
  if (first != work_.end() && first->begin_ns > first->launch.end_ns + 10 * kLaunchLatencyNs) {
    queued_.push_back({-kFarNs, first->begin_ns});
  }
  for (const GpuWork& work : work_) {
    if (work.on_compute_stream) queued_.push_back({work.launch.begin_ns, work.end_ns});
  }
  std::ranges::sort(queued_, {}, &TraceSpan::begin_ns);
  for (std::size_t i = 1; i < queued_.size(); ++i) {
    queued_[i].end_ns = std::max(queued_[i].end_ns, queued_[i - 1].end_ns);
  }
}

std::int64_t GpuTimeline::reached_ns(std::int64_t host_ns) const {
  const auto later = std::ranges::lower_bound(queued_, host_ns, {}, &TraceSpan::begin_ns);
  return later == queued_.begin() ? host_ns : std::max(host_ns, later[-1].end_ns);
}

TraceSpans GpuTimeline::stalls() const {
  TraceSpans stalls;
  for_each_gap(
      work_, [](const GpuWork& work) { return work.on_compute_stream; },
      [&](TraceSpan gap, const GpuWork* next) {
        std::ranges::copy(parts_within(synchronisations_, gap), std::back_inserter(stalls));
        if (next == nullptr || next->launch.begin_ns >= gap.end_ns) return;
        stalls.push_back({std::max(gap.begin_ns, next->launch.begin_ns), gap.end_ns});
      });
  return united(std::move(stalls));
}

TraceSpans GpuTimeline::waits_for_host() const {
  TraceSpans waits;
  for_each_gap(
      work_, [](const GpuWork& work) { return work.collective == nullptr; },
      [&](TraceSpan gap, const GpuWork* next) {
        if (next != nullptr) {
          if (next->launch.end_ns <= gap.begin_ns) return;
          gap.end_ns = std::min(gap.end_ns, next->launch.end_ns + kLaunchLatencyNs);
        }
        waits.push_back(gap);
      });
  return waits;
}

TracedRank GpuTimeline::totals() const {
  if (work_.empty()) return {};
  TraceSpans all;
  TraceSpans compute;
  TraceSpans communication;
  for (const GpuWork& work : work_) {
    all.push_back(work);
    if (is_compute_kernel(work)) compute.push_back(work);
    if (work.collective != nullptr) communication.push_back(work);
  }
  all = united(std::move(all));
  const double span_ms = TraceSpan{all.front().begin_ns, all.back().end_ns}.ms();
  return {.span_ms = span_ms,
          .idle_ms = span_ms - total_ms(all),
          .compute_ms = total_ms(united(std::move(compute))),
          .communication_ms = total_ms(united(std::move(communication)))};
}

}  // namespace ddpbench
