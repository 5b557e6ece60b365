#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "config/options.hpp"

namespace ddpbench {

/// Why some settings cannot be used together; empty if they can.
using Conflict = std::optional<std::string>;

/// The first of these keys that is not at its default.
std::optional<std::string> first_changed(const Settings& asked,
                                         std::initializer_list<const char*> keys);

/// The first key that has this fact and is not at its default.
std::optional<std::string> first_changed_with(const Settings& asked, bool OptionFacts::*fact);

/// Why a workload, an engine or a mode cannot honour one of the other settings, if so. `asked` are
/// the settings from which `config` was made.
Conflict find_conflict(const Config& config, const Settings& asked);

}  // namespace ddpbench
