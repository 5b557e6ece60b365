#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "results/schema/probes.hpp"

// One row of a table of nccl-tests. The columns between its type and its time vary by version and
// operation.
namespace ddpbench {

using RowWords = std::vector<std::string_view>;

RowWords row_words(std::string_view text);

/// The columns before the figures.
struct RowStart {
  std::int64_t bytes = 0;
  bool reduces = false;   ///< It names a reduction, such as `sum`.
  bool has_root = false;  ///< It names a rank as the root. Newer versions print -1 for none.
};

/// Finds "size count type", and drops the words up to its end.
std::optional<RowStart> take_row_start(RowWords& words);

struct RowFigures {
  CollectiveRow row;
  bool wrong = false;  ///< Its `#wrong` column is above 0.
};

/// The out-of-place figures, if `words` hold a time and two bandwidths that fit it.
std::optional<RowFigures> find_row_figures(const RowWords& words, std::int64_t bytes);

}  // namespace ddpbench
