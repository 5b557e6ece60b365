#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/schema/parts.hpp"

namespace ddpbench {

/// A number in a line, and the words before it.
struct LineField {
  std::string name;        ///< As field_name() gives it. It may be empty.
  double value = 0;        ///< NaN for `nan`, `null` and the like. A clock's is in seconds.
  Figure total;            ///< The 100 of "5/100" or "5 of 100".
  Figure mean;             ///< The 0.3 of "0.25 (0.3)".
  Figure unit_s;           ///< 0.001 for "250 ms".
  double rounding = 0.5;   ///< Half the last digit.
  bool bracketed = false;  ///< As in "[5/100]".
  bool is_clock = false;   ///< As in "10:00:05.250". Its date is not kept.
  bool dated = false;
  std::size_t position = 0;  ///< Where its number starts.
};

using LineFields = std::vector<LineField>;

/// Lower-case words joined by underscores: "Data (ms)" is data_ms.
std::string field_name(std::string_view text);

/// Reads `name=1`, `name: 1`, `name 1` and `"name": 1` alike, so that one reader serves plain
/// text, JSON lines and printed Python dictionaries.
void read_fields(std::string_view line, LineFields& fields);

/// Whether a field says when its line was printed, and not how long training has yet to run.
bool is_time_stamp(const LineField& field);

/// The last time stamp in the text before a line's message.
std::optional<LineField> stamp_in(std::string_view prefix);

}  // namespace ddpbench
