#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/interval.hpp"
#include "support/utf8.hpp"

// How every view writes numbers and users' text. What is unknown is written as kUnknown.
namespace ddpbench {

inline constexpr const char* kUnknown = "-";

/// With thousands separators: "2,624".
std::string fixed(const std::optional<double>& value, int decimals);
/// To three significant digits, whole from 100, and with three decimals at most.
std::string number(const std::optional<double>& value);
/// An estimate, to two significant digits: "6,200".
std::string roughly(double value);
/// number() with its unit: "12.5 ms".
std::string quantity(const std::optional<double>& value, std::string_view unit);
inline std::string in_ms(const std::optional<double>& value) { return quantity(value, "ms"); }
/// Bytes as a number of MiB.
std::string mebibytes(std::int64_t bytes);
/// A share from 0 to 1: "7.5%".
std::string percent(const std::optional<double>& share);
/// A ratio as a change: "+12%".
std::string change(const std::optional<double>& ratio);
/// "2.17x"
std::string times(const std::optional<double>& ratio);
/// "2,600 to 2,650"
std::string span_of(const std::optional<Interval>& interval);
/// "1 rank", "8 ranks"
std::string counted(std::size_t count, std::string_view noun);
/// Ascending numbers as ranges: "0-3, 6".
std::string ranges_of(const std::vector<int>& numbers);
/// "a, b and c", or "a, b and 5 more" beyond `most` items.
std::string listed(const std::vector<std::string>& items, std::size_t most = 6);

template <class Integer>
std::string whole(const std::optional<Integer>& value) {
  return value ? fixed(static_cast<double>(*value), 0) : kUnknown;
}
inline std::string whole(std::int64_t value) { return fixed(static_cast<double>(value), 0); }

/// Printable, and at most `length` characters long.
std::string shortened(std::string_view text, std::size_t length);

}  // namespace ddpbench
