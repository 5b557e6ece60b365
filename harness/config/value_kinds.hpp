#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/setting.hpp"

namespace ddpbench {

/// The values that an option takes.
struct ValueKind {
  std::string description;  ///< Completes "must be ...".
  std::function<std::optional<Setting>(std::string_view)> parse;
  bool is_switch = false;
  /// Whether a value names a file or a folder.
  std::function<bool(std::string_view)> is_path = [](std::string_view) { return false; };
};

namespace kinds {

ValueKind integer(std::int64_t least, std::int64_t most);
ValueKind number(double least, double most);
/// A time such as "3s", up to a day.
ValueKind duration();
std::optional<double> seconds_in(std::string_view duration);
/// One of these words, in any letter case.
ValueKind choice(const std::vector<std::string>& words);
/// `first` is tried first.
ValueKind either(const ValueKind& first, const ValueKind& second);
ValueKind auto_or(const ValueKind& kind);
ValueKind boolean();
ValueKind label();
ValueKind path();

}  // namespace kinds
}  // namespace ddpbench
