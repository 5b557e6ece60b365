#include "report/document/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

bool is_known(const std::optional<double>& value) { return value && std::isfinite(*value); }

}  // namespace

std::string fixed(const std::optional<double>& value, int decimals) {
  if (!is_known(value)) return kUnknown;
  std::string text = fmt::format("{:.{}f}", std::abs(value.value_or(0)), decimals);
  for (std::size_t end = std::min(text.find('.'), text.size()); end > 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  const bool negative = value < 0.0 && text.find_first_not_of("0.") != std::string::npos;
  return negative ? "-" + text : text;
}

std::string number(const std::optional<double>& value) {
  const double size = std::abs(value.value_or(0));
  if (size >= 99.95 || size == 0) return fixed(value, 0);
  if (size >= 9.995) return fixed(value, 1);
  return fixed(value, size >= 0.9995 ? 2 : 3);
}

std::string roughly(double value) {
  if (value < 100) return fixed(value, value < 10 ? 1 : 0);
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return fixed(std::round(value / unit) * unit, 0);
}

std::string quantity(const std::optional<double>& value, std::string_view unit) {
  return is_known(value) ? fmt::format("{} {}", number(value), unit) : kUnknown;
}

std::string mebibytes(std::int64_t bytes) { return number(static_cast<double>(bytes) / kMiB); }

std::string percent(const std::optional<double>& share) {
  if (!is_known(share)) return kUnknown;
  const double points = 100 * share.value_or(0);
  return fixed(points, std::abs(points) < 9.95 ? 1 : 0) + "%";
}

std::string change(const std::optional<double>& ratio) {
  if (!ratio) return kUnknown;
  const std::string text = percent(*ratio - 1);
  return text.starts_with('-') ? text : "+" + text;
}

std::string times(const std::optional<double>& ratio) {
  return is_known(ratio) ? fixed(ratio, ratio < 0.1 ? 3 : 2) + "x" : kUnknown;
}

std::string span_of(const std::optional<Interval>& interval) {
  return interval ? number((*interval)[0]) + " to " + number((*interval)[1]) : kUnknown;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fixed(static_cast<double>(count), 0), noun, count == 1 ? "" : "s");
}

std::string ranges_of(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges, ", ");
}

std::string listed(const std::vector<std::string>& items, std::size_t most) {
  if (items.size() < 2) return join(items, "");
  const std::size_t shown = std::min(most, items.size() - 1);
  return join({items.begin(), items.begin() + static_cast<std::ptrdiff_t>(shown)}, ", ") + " and " +
         (items.size() - shown > 1 ? fmt::format("{} more", items.size() - shown) : items.back());
}

std::string shortened(std::string_view text, std::size_t length) {
  std::string clean = printable(text);
  if (length_of(clean) <= length) return clean;
  // The end is kept, as labels tend to differ there.
  const std::size_t tail = (length - 3) / 2;
  return clean.substr(0, prefix_bytes(clean, length - 3 - tail)) + "..." +
         clean.substr(prefix_bytes(clean, length_of(clean) - tail));
}

}  // namespace ddpbench
