#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ddpbench {

/// A line that is not blank. Formats look for their markers anywhere in it, so that prefixes and
/// time stamps of any shape are harmless.
struct LogLine {
  std::string_view text;
  std::optional<int> rank;  ///< From the launcher's tag.
  bool cut = false;         ///< The file ends here without a line end.
  std::size_t index = 0;    ///< Among the log's lines.

  /// The text without a last number that may have lost digits.
  std::string_view whole_figures() const;
};

/// Lines in order. Their indices may have gaps.
using LogLines = std::span<const LogLine>;

/// Those of `lines` whose index is at least `first` and below `end`.
LogLines lines_between(LogLines lines, std::size_t first, std::size_t end);

/// The limit on the runs and tables in one log.
inline constexpr std::size_t kMostRuns = 1000;

/// `raw` without colour codes and control characters. It may point into `buffer`.
std::string_view without_controls(std::string_view raw, std::string& buffer);

/// Takes the first line off `rest`. It is all of `rest`, unless ranks printed their step lines into
/// one line.
std::string_view take_one_ranks_line(std::string_view& rest);

/// The rank in the tag that mpirun, srun or torchrun put before a line.
std::optional<int> tagged_rank(std::string_view line);

/// The lines that state a run's settings or show an error, in bounded memory. When there are too
/// many of either kind, the first and the latest ones stay.
class KeptLines {
 public:
  void add_setting(const LogLine& line) { add(settings_, line); }
  void add_error(const LogLine& line) { add(errors_, line); }

  /// In order. They are valid until a line is added.
  std::vector<LogLine> lines() const;

 private:
  struct Kept {
    std::string text;
    LogLine line;
  };
  struct Kind {
    std::deque<Kept> kept;
    std::size_t bytes = 0;
  };

  static void add(Kind& kind, const LogLine& line);

  Kind settings_;
  Kind errors_;
};

}  // namespace ddpbench
