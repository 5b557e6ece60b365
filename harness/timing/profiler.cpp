#include "timing/profiler.hpp"

#include <kineto/libkineto.h>
#include <torch/csrc/autograd/profiler_kineto.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>

#include "support/text.hpp"
#include "timing/ranges.hpp"

namespace ddpbench {
namespace {

using Kind = TraceEvent::Kind;
using torch::autograd::profiler::KinetoEvent;

std::atomic<bool> attached = false;

std::optional<Kind> kind_of(const KinetoEvent& event) {
  using Type = libkineto::ActivityType;
  switch (static_cast<Type>(event.activityType())) {
    case Type::CPU_OP:
    case Type::USER_ANNOTATION:
      return Kind::op;
    case Type::CUDA_RUNTIME:
    case Type::CUDA_DRIVER:
      return Kind::runtime;
    case Type::CONCURRENT_KERNEL:
      return Kind::kernel;
    case Type::GPU_MEMCPY:
    case Type::GPU_MEMSET:
      return Kind::memory;
    default:
      return std::nullopt;
  }
}

/// "layer1.0" from TOP(ResNet)::forward.layer1(Sequential)::forward.0(Block)::forward.aten::add.
std::string module_of(const KinetoEvent& event) {
  std::vector<std::string> path;
  for (const std::string& calls : event.moduleHierarchy()) {
    for (const std::string_view call : split(calls, '.')) {
      const std::string_view name = call.substr(0, call.find('('));
      if (name != call && name != "TOP" && name != "SELF") path.emplace_back(name);
    }
  }
  return join(path, ".");
}

/// Operators and CUDA calls number threads differently. A call is on its operator's thread.
void unite_threads(std::vector<TraceEvent>& events) {
  std::map<std::uint64_t, std::int64_t> lanes;
  for (const TraceEvent& event : events) {
    if (event.nests()) lanes[event.id] = event.lane;
  }
  for (TraceEvent& event : events) {
    const auto found = lanes.find(event.caller);
    if (event.kind == Kind::runtime && found != lanes.end()) event.lane = found->second;
  }
}

std::vector<TraceEvent> convert(const std::vector<KinetoEvent>& recorded) {
  std::vector<TraceEvent> events;
  for (const KinetoEvent& seen : recorded) {
    const auto kind = kind_of(seen);
    if (!kind || seen.isAsync()) continue;
    const bool is_op = kind == Kind::op;
    events.push_back(
        {.kind = *kind,
         .name = seen.name(),
         .begin_ns = static_cast<std::int64_t>(seen.startNs()),
         .end_ns = static_cast<std::int64_t>(std::max(seen.startNs(), seen.endNs())),
         .lane = is_op ? static_cast<std::int64_t>(seen.startThreadId()) : seen.deviceResourceId(),
         .id = seen.correlationId(),
         .caller = seen.linkedCorrelationId(),
         .sequence = seen.sequenceNr(),
         .module = module_of(seen)});
    if (is_op) recognise_range(events.back());
  }
  unite_threads(events);
  std::stable_sort(events.begin(), events.end(), [](const TraceEvent& a, const TraceEvent& b) {
    return std::tie(a.begin_ns, b.end_ns) < std::tie(b.begin_ns, a.end_ns);
  });
  return events;
}

}  // namespace

std::vector<TraceEvent> record_trace(bool on_gpu, bool with_modules,
                                     const std::function<void()>& rehearsal,
                                     const std::function<void()>& work) {
  namespace impl = torch::profiler::impl;
  impl::ProfilerConfig config(impl::ProfilerState::KINETO);
  config.with_modules = with_modules;
  std::set<impl::ActivityType> activities = {impl::ActivityType::CPU};
  if (on_gpu) {
    activities.insert(impl::ActivityType::CUDA);
    attached = true;
  } else {
    // Kineto would print an error for the GPU that it does not find.
    setenv("KINETO_LOG_LEVEL", "6", 0);
  }
  // That client serves traces that a daemon asks for. Kineto would print an error on starting it
  // from any thread but the first, and a sweep's cases run on others.
  libkineto::api().registerClient(nullptr);
  torch::autograd::profiler::prepareProfiler(config, activities);
  rehearsal();
  torch::autograd::profiler::enableProfiler(config, activities);
  work();
  return convert(torch::autograd::profiler::disableProfiler()->events());
}

bool profiler_is_attached() { return attached; }

}  // namespace ddpbench
