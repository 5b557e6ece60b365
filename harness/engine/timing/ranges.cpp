#include "engine/timing/ranges.hpp"

#include <ATen/record_function.h>
#include <torch/csrc/profiler/stubs/base.h>

#include <array>

namespace ddpbench {
namespace {

using Kind = TraceEvent::Kind;

/// By kind; an operator has none.
constexpr std::array<std::string_view, 4> kPrefixes = {"step: ", "phase: ", "layer: ", ""};

/// LibTorch's way to NVTX; disabled in a build of it without CUDA.
const torch::profiler::impl::ProfilerStubs& nvtx() { return *torch::profiler::impl::cudaStubs(); }

}  // namespace

NamedRange::NamedRange(Kind kind, const char* name)
    : marks_nvtx_(kind <= Kind::phase && nvtx().enabled()) {
  if (marks_nvtx_) nvtx().rangePush(name);
  // In an operator's scope rather than a user's, so that kernels launched directly link to it.
  auto callbacks = at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION);
  if (!callbacks) return;
  record_ = std::make_unique<at::RecordFunction>(std::move(*callbacks));
  record_->before(std::string(kPrefixes.at(static_cast<std::size_t>(kind))) + name);
}

NamedRange::~NamedRange() {
  if (marks_nvtx_) nvtx().rangePop();
}

const char* phase_name(Activity activity) {
  switch (activity) {
    case Activity::data:
      return "data";
    case Activity::broadcast:
      return "broadcast";
    case Activity::forward:
      return "forward";
    case Activity::metrics:
      return "metrics";
    case Activity::backward:
      return "backward";
    case Activity::optimizer:
      return "optimizer";
    default:
      return nullptr;
  }
}

void recognise_range(TraceEvent& event) {
  for (const Kind kind : {Kind::step, Kind::phase, Kind::layer}) {
    const std::string_view prefix = kPrefixes.at(static_cast<std::size_t>(kind));
    if (!event.name.starts_with(prefix)) continue;
    event.kind = kind;
    event.name.erase(0, prefix.size());
    return;
  }
}

}  // namespace ddpbench
