#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/value_kinds.hpp"

namespace ddpbench {

/// How the rest of the program treats an option. Whether a value is a path is in its ValueKind.
struct OptionFacts {
  bool whole_launch = false;             ///< It has one value per launch, so it cannot be swept.
  bool incidental = false;               ///< Runs that differ only in it count as the same case.
  bool incidental_unless_swept = false;  ///< The same, except in a sweep that varies it.
  bool per_host = false;                 ///< The ranks of one launch may have different values.
  bool free_on_resume = false;           ///< It may change when a sweep is resumed.
  bool stock_only = false;               ///< The tuned engine refuses it.
  bool not_in_diagnose = false;          ///< `diagnose` refuses it.
  /// If set, this word replaces a path when machines are compared, as their paths differ.
  const char* any_path = nullptr;
};

/// One row of the table from which YAML keys, flags, help and validation derive.
struct Option {
  std::string key;
  ValueKind kind;
  std::string default_text;  ///< Empty for null.
  std::string help;
  OptionFacts facts;

  std::string flag() const;
};

const std::vector<Option>& options();

/// Accepts any letter case, and dashes for underscores. Throws InputError with the nearest key.
const Option& find_option(std::string_view key);

/// Of a key as a result stores it. A key that this program lacks has the default facts.
OptionFacts option_facts(std::string_view key);
/// Whether this value of a stored key names a file or a folder.
bool is_path_setting(std::string_view key, std::string_view value);

/// The value in its stored form. Throws InputError that gives the key, the text and the rule.
Setting parse_setting(const Option& option, std::string_view text);

Settings default_settings();

}  // namespace ddpbench
