#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/intervals.hpp"
#include "results/schema/parts.hpp"

// One rank's raw intervals, as JSON Lines with one step on each line. docs/reference.md describes
// the format under "Interval files".
namespace ddpbench {

/// One line of an interval file.
struct RecordedStep {
  int rank = 0;
  std::int64_t number = 0;
  RankStep step;
  Figure ended_at_s;  ///< Unix time on the rank's host.
  Figure samples;     ///< How many this rank loaded in the step.
  Figure tokens;
  /// What else happened within the step's time: epoch_starts, validation or checkpoints.
  std::vector<std::string> interruptions;
};

/// Without the line end.
std::string to_interval_line(const RecordedStep& recorded);

/// Throws InputError. Unknown fields and activities are ignored.
RecordedStep parse_interval_line(std::string_view line);

/// Reads an interval file step by step.
class IntervalReader {
 public:
  /// Throws InputError if the file cannot be opened.
  explicit IntervalReader(std::filesystem::path file);

  /// A last line without a line end is still being written, and is left out. Throws InputError,
  /// with the file and line, for other damage and for steps that are out of order.
  std::optional<RecordedStep> next();

 private:
  std::filesystem::path path_;
  std::ifstream file_;
  std::int64_t line_ = 0;
  std::optional<std::int64_t> last_step_;
};

}  // namespace ddpbench
