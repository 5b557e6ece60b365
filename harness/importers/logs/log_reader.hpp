#pragma once

#include "importers/import_options.hpp"
#include "results/io/result_set.hpp"
#include "support/line_reader.hpp"

namespace ddpbench {

/// The limit on a log's text, after unpacking.
inline constexpr std::size_t kLargestLog = std::size_t{16} << 30U;

/// Reads another tool's log in one pass and in bounded memory: a result for each run or table in
/// it. Throws InputError, naming the file, when it holds none.
ResultSet read_log_lines(LineReader& lines, const ImportOptions& options);

}  // namespace ddpbench
