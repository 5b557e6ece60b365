#pragma once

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
};

/// One row of the table from which YAML keys, flags, help and validation derive.
struct Option {
  std::string key;
  ValueKind kind;
  std::string default_text;  ///< Empty for null.
  std::string help;
  bool whole_job = false;  ///< One value per launch, so it cannot be swept.

  std::string flag() const;
};

const std::vector<Option>& options();

/// Accepts any letter case, and dashes for underscores. Throws InputError with the nearest key.
const Option& find_option(std::string_view key);

/// The value in its stored form. Throws InputError that gives the key, the text and the rule.
Setting parse_setting(const Option& option, std::string_view text);

Settings default_settings();

}  // namespace ddpbench
