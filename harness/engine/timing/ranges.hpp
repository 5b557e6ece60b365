#pragma once

#include <memory>
#include <string_view>

#include "ledger/intervals.hpp"
#include "results/io/trace.hpp"

namespace at {
struct RecordFunction;
}

namespace ddpbench {

/// Names a stretch of the calling thread's work for LibTorch's profiler, while that runs. A step or
/// a phase is always an NVTX range too, for Nsight Systems.
class NamedRange {
 public:
  /// `name` must outlive the range.
  NamedRange(TraceEvent::Kind kind, const char* name);
  ~NamedRange();
  NamedRange(const NamedRange&) = delete;
  NamedRange& operator=(const NamedRange&) = delete;

 private:
  std::unique_ptr<at::RecordFunction> record_;
  bool marks_nvtx_;
};

/// The name of a phase of the step; null for what lies within or beside the phases.
const char* phase_name(Activity activity);

/// Gives an operator that was recorded for a range the range's kind and name.
void recognise_range(TraceEvent& event);

}  // namespace ddpbench
