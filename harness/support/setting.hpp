#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace ddpbench {

/// The value of one config key as a result stores it; monostate is null.
using Setting = std::variant<std::monostate, bool, std::int64_t, double, std::string>;
using Settings = std::map<std::string, Setting>;

/// As a user would type it: `true`, `128`, `0.1`, `auto`, `null`.
std::string to_text(const Setting& setting);

}  // namespace ddpbench
