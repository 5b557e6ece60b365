#include "engine/timing/profiler.hpp"

#include <ATen/record_function.h>
#include <kineto/libkineto.h>
#include <torch/csrc/autograd/profiler_kineto.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>

#include "engine/timing/ranges.hpp"
#include "support/text.hpp"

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
std::string running_module() {
  std::vector<std::string> path;
  for (const std::string& calls : torch::jit::currentModuleHierarchy()) {
    for (const std::string_view call : split(calls, '.')) {
      const std::string_view name = call.substr(0, call.find('('));
      if (name != call && name != "TOP" && name != "SELF") path.emplace_back(name);
    }
  }
  return join(path, ".");
}

/// Notes the TorchScript module that each of this thread's operators runs in. The profiler's own
/// `with_modules` gives operators the names of later ones once a backward pass has run.
class ModuleLog {
 public:
  ModuleLog() { current_ = this; }
  ~ModuleLog() {
    at::removeCallback(callback_);
    current_ = nullptr;
  }
  ModuleLog(const ModuleLog&) = delete;
  ModuleLog& operator=(const ModuleLog&) = delete;

  /// By the operators' ids, which count up in the order in which they began.
  std::map<std::uint64_t, std::string> by_id(const std::vector<KinetoEvent>& recorded) const {
    std::map<std::uint64_t, std::string> modules;
    for (const KinetoEvent& seen : recorded) {
      if (kind_of(seen) == Kind::op && seen.scope() == static_cast<std::uint8_t>(kScope) &&
          seen.startThreadId() == at::RecordFunction::currentThreadId()) {
        modules[seen.correlationId()];
      }
    }
    // No names are better than shifted ones.
    if (modules.size() != modules_.size()) return {};
    auto next = modules_.begin();
    for (auto& entry : modules) entry.second = *next++;
    return modules;
  }

 private:
  static constexpr at::RecordScope kScope = at::RecordScope::FUNCTION;
  static inline thread_local ModuleLog* current_ = nullptr;

  static std::unique_ptr<at::ObserverContext> note(const at::RecordFunction& /*operation*/) {
    if (current_ != nullptr) current_->modules_.push_back(running_module());
    return nullptr;
  }

  std::vector<std::string> modules_;
  at::CallbackHandle callback_ =
      at::addThreadLocalCallback(at::RecordFunctionCallback(note).scopes({kScope}));
};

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

std::vector<TraceEvent> convert(const std::vector<KinetoEvent>& recorded,
                                std::map<std::uint64_t, std::string> modules) {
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
         .module = is_op ? modules[seen.correlationId()] : ""});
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
  const impl::ProfilerConfig config(impl::ProfilerState::KINETO);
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
  const auto log = with_modules ? std::make_unique<ModuleLog>() : nullptr;
  work();
  const auto recording = torch::autograd::profiler::disableProfiler();
  const std::vector<KinetoEvent>& recorded = recording->events();
  return convert(recorded, log ? log->by_id(recorded) : std::map<std::uint64_t, std::string>{});
}

bool profiler_is_attached() { return attached; }

}  // namespace ddpbench
