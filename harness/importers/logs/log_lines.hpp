#pragma once

#include <cstddef>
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

  /// The text without a last number that may have lost digits.
  std::string_view whole_figures() const;
};

using LogLines = std::span<const LogLine>;

/// The limit on the runs and tables in one log.
inline constexpr std::size_t kMostRuns = 1000;

/// Removes colour codes and control characters from `text` and returns its lines, which point into
/// it. Step lines that two ranks printed into one are parted. Throws InputError, naming `origin`,
/// for too many lines.
std::vector<LogLine> clean_lines(std::string& text, const std::string& origin);

}  // namespace ddpbench
