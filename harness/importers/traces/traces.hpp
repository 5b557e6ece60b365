#pragma once

#include <filesystem>
#include <vector>

#include "importers/import_options.hpp"
#include "results/io/result_set.hpp"
#include "results/schema/profile.hpp"

// Traces of PyTorch's profiler and of `run --profile`, plain or gzipped.
namespace ddpbench {

inline constexpr std::size_t kMostTraceFiles = 4096;

/// Whether this file starts like a trace. It reads nothing from a pipe.
bool is_trace_file(const std::filesystem::path& path);

/// Whether this is a trace, or a folder that holds traces and no result, not even in a subfolder.
bool holds_only_traces(const std::filesystem::path& path);

/// One result, with its steps and findings, from the traces of one job's ranks. A folder stands for
/// the traces directly in it. A rank may have several traces, of different steps. Throws
/// InputError, naming the file.
ResultSet read_traces(const std::vector<std::filesystem::path>& paths,
                      const ImportOptions& options);

/// Only the kernel tables of such traces. Throws InputError, naming the file.
Profile profile_of_traces(const std::vector<std::filesystem::path>& paths);

}  // namespace ddpbench
