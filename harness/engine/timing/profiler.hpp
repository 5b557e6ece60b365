#pragma once

#include <functional>
#include <vector>

#include "results/io/trace.hpp"

namespace ddpbench {

/// Runs `work` under LibTorch's profiler, and returns the events in order of their beginning, the
/// longer first. `rehearsal` runs before it with the profiler attached, and takes its start-up
/// cost. Both must leave the device idle. `with_modules` asks a TorchScript model for its layers'
/// names.
std::vector<TraceEvent> record_trace(bool on_gpu, bool with_modules,
                                     const std::function<void()>& rehearsal,
                                     const std::function<void()>& work);

/// Whether this process has profiled a GPU. CUPTI then stays attached, and slows each launch.
bool profiler_is_attached();

}  // namespace ddpbench
