#pragma once

#include <CLI/App.hpp>
#include <string>

#include "results/schema/parts.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {

/// Adds --max-slowdown, which takes 5 or 5%.
inline void add_max_slowdown_flag(CLI::App& parser, Figure& percent, const std::string& help) {
  const auto set = [&percent](const std::string& text) {
    std::string_view digits = trim(text);
    if (digits.ends_with('%')) digits.remove_suffix(1);
    percent = parse_number(digits);
    if (percent && *percent >= 0 && *percent < 100) return;
    throw InputError("--max-slowdown " + in_quotes(text) +
                     ": expected a percentage from 0 to under 100");
  };
  parser.add_option_function<std::string>("--max-slowdown", set, help)->type_name("PERCENT");
}

}  // namespace ddpbench
