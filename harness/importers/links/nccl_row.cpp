#include "importers/links/nccl_row.hpp"

#include <algorithm>

#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestRow = 1000;
constexpr double kBandwidthRounding = 0.006;
constexpr double kLargestFigure = 1e12;

bool is_type(std::string_view word) {
  return is_one_of(
      word, {"float", "half", "double", "bfloat16", "int8", "uint8", "int32", "uint32", "int64",
             "uint64", "f8e4m3", "f8e5m2", "fp8_e4m3", "fp8_e5m2", "int", "char"});
}

bool has_decimals(std::string_view word) {
  return contains(word, ".") && word.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

RowWords row_words(std::string_view text) {
  RowWords words = split(text.substr(0, kLongestRow), ' ');
  std::erase(words, std::string_view());
  return words;
}

std::optional<RowStart> take_row_start(RowWords& words) {
  for (std::size_t i = 2; i < words.size(); ++i) {
    if (!is_type(words[i])) continue;
    // A long size may touch the launcher's tag.
    const std::string_view size = words[i - 2];
    const auto bytes = parse_integer(size.substr(size.find_last_not_of("0123456789") + 1));
    if (!bytes || *bytes > std::int64_t{1} << 50U || !parse_integer(words[i - 1])) continue;
    words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(i) + 1);
    RowStart start{*bytes};
    if (words.empty()) return start;
    start.reduces = is_one_of(words[0], {"sum", "prod", "min", "max", "avg", "mulsum"});
    const std::size_t root = start.reduces || words[0] == "none" ? 1 : 0;
    // A long time has no decimals either, but only two figures with decimals follow it.
    start.has_root = root + 3 < words.size() && parse_integer(words[root]) >= 0 &&
                     (!has_decimals(words[root + 1]) || has_decimals(words[root + 3]));
    return start;
  }
  return std::nullopt;
}

std::optional<RowFigures> find_row_figures(const RowWords& words, std::int64_t bytes) {
  // The bandwidths are the last two of the first figures that have decimals.
  const auto first = std::ranges::adjacent_find(
      words, [](auto a, auto b) { return has_decimals(a) && has_decimals(b); });
  const auto end = std::find_if_not(first, words.end(), has_decimals);
  if (first == words.end() || end - words.begin() < 3) return std::nullopt;
  const CollectiveRow row{bytes, parse_number(end[-3]).value_or(0),
                          parse_number(end[-2]).value_or(0), parse_number(end[-1]).value_or(0)};
  if (row.time_us < 1e-3 || row.time_us > kLargestFigure) return std::nullopt;
  // Old versions count (n - 1) / n of the size in an all-gather, a reduce-scatter or an all-to-all.
  const double expected = static_cast<double>(bytes) / row.time_us / 1000;
  if (row.algorithm_gb_per_s < 0.47 * expected - kBandwidthRounding ||
      row.algorithm_gb_per_s > 1.05 * expected + kBandwidthRounding ||
      row.bus_gb_per_s > 2.1 * expected + kBandwidthRounding) {
    return std::nullopt;
  }
  return RowFigures{row, end != words.end() && parse_integer(*end) > 0};
}

}  // namespace ddpbench
