#pragma once

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <string>

#include "results/schema/parts.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {

/// Adds a flag for a number within bounds. CLI11's own range check lets NaN through.
inline CLI::Option* add_number_flag(CLI::App& parser, const std::string& flag, Figure& value,
                                    double least, double most, const std::string& help) {
  const auto set = [=, &value](const std::string& text) {
    value = parse_number(trim(text));
    if (value && *value >= least && *value <= most) return;
    throw InputError(
        fmt::format("{} {}: expected a number from {} to {}", flag, in_quotes(text), least, most));
  };
  return parser.add_option_function<std::string>(flag, set, help)->type_name("NUMBER");
}

}  // namespace ddpbench
