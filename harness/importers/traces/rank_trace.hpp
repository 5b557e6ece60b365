#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ledger/intervals.hpp"
#include "results/io/trace.hpp"
#include "results/schema/parts.hpp"

namespace ddpbench {

inline constexpr std::size_t kMostTraceEvents = 20'000'000;
inline constexpr int kMostTracedRanks = 100'000;

/// What a trace says about a collective. Before PyTorch 2.2 that is only its name.
struct CollectiveFacts {
  std::string name;
  std::size_t group = 0;  ///< The same on all ranks of one process group.
  Figure elements;
  Figure bytes;
};

/// Where a trace comes from.
struct TraceOrigin {
  std::filesystem::path file;
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string backend;
  std::optional<int> device;  ///< The index of its GPU; null without GPU activity.
  std::optional<std::string> gpu;
};

/// What one process recorded, whichever version of PyTorch or ddpbench wrote it.
struct RankTrace {
  TraceOrigin origin;
  std::vector<TraceEvent> events;  ///< As sort_events leaves them. None has a `caller` yet.
  /// PyTorch's named ranges, such as ProfilerStep#5 and gloo:all_reduce, sorted likewise.
  std::vector<TraceEvent> marks;
  /// By the kernel's id and beginning, as all kernels of a CUDA graph have one id.
  std::map<std::pair<std::uint64_t, std::int64_t>, CollectiveFacts> collectives;
  std::vector<RankStep> recorded_steps;  ///< Only `run --profile` writes these.
  std::set<std::string> warnings;
};

/// One for a trace of PyTorch, and one per rank for that of `run --profile`. Throws InputError.
std::vector<RankTrace> read_rank_traces(const std::filesystem::path& file);

/// By their beginning; a range comes before what is nested in it.
void sort_events(std::vector<TraceEvent>& events);

}  // namespace ddpbench
