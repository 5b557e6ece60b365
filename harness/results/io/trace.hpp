#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ddpbench {

/// One thing that the profiler saw on one rank.
struct TraceEvent {
  /// The first four nest on the training thread; `runtime` is a call to CUDA; the rest run on a
  /// GPU.
  enum class Kind { step, phase, layer, op, runtime, kernel, memory };

  Kind kind = Kind::op;
  std::string name;
  std::int64_t begin_ns = 0;  ///< By the time of day.
  std::int64_t end_ns = 0;
  std::int64_t lane = 0;  ///< Its thread or stream.
  /// Of one of the first four kinds; or what a kernel shares with the call that launched it.
  std::uint64_t id = 0;
  std::uint64_t caller = 0;    ///< The id of the range or operator that caused it, or 0.
  std::int64_t sequence = -1;  ///< What a forward operator shares with its backward one.
  std::string module;          ///< The layer, for an operator of a TorchScript model.

  bool on_gpu() const { return kind >= Kind::kernel; }
  bool nests() const { return kind <= Kind::op; }
};

/// The name of a metadata entry that holds one step's line of an interval file.
inline constexpr const char* kRecordedStepEntry = "ddpbench_step";

/// One rank's events in the Trace Event Format, each followed by a comma. `interval_lines` are the
/// same steps as the run timed them: no event shows a wait for MPI, or the phases of a graph.
std::string trace_records(const std::vector<TraceEvent>& events, int rank, std::int64_t origin_ns,
                          const std::vector<std::string>& interval_lines = {});

/// The file that Perfetto opens, from every rank's records.
std::string trace_file(const std::vector<std::string>& records);

}  // namespace ddpbench
