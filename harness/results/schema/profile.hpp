#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// What `profile` adds to a result. Times and counts are per step. On a CPU an operator's own time
// stands in for a kernel, and what only a GPU has is null.
namespace ddpbench {

inline constexpr const char* kTraceFile = "trace.json";

struct KernelTime {
  std::string name;
  std::optional<std::string> kind;  ///< tensor_core, layout, communication, memory or other
  double calls = 0;
  double ms = 0;
};

struct KernelTotals {
  double kernels = 0;
  double kernel_ms = 0;
  Figure tensor_core_ms;
  Figure layout_ms;
  Figure communication_ms;
  Figure gap_ms;  ///< The GPU ran nothing.
  Figure host_syncs;
};

struct PhaseProfile {
  std::string name;
  KernelTotals totals;
  std::vector<KernelTime> top_kernels;
};

struct LayerProfile {
  std::string name;
  double forward_ms = 0;
  Figure backward_ms;
  std::vector<KernelTime> top_kernels;

  double ms() const { return forward_ms + backward_ms.value_or(0); }
};

/// Where the host waited for the GPU.
struct HostSync {
  std::string phase;
  std::string caller;  ///< The operator.
  double calls = 0;
  double ms = 0;
};

struct RankProfile {
  int rank = 0;
  double step_ms = 0;  ///< With the profiler's own cost.
  KernelTotals totals;
};

struct Profile {
  std::int64_t steps = 0;
  std::vector<RankProfile> ranks;
  int rank = 0;  ///< Whose details follow: the one with the most kernel time outside collectives.
  std::vector<PhaseProfile> phases;
  std::vector<LayerProfile> layers;  ///< The costliest first.
  std::vector<HostSync> host_syncs;
};

}  // namespace ddpbench
