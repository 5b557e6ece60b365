#pragma once

#include <optional>
#include <string>

#include "config/config.hpp"

namespace ddpbench {

/// Why a workload, an engine or a mode cannot honour one of the other settings, if so. `asked` are
/// the settings from which `config` was made.
std::optional<std::string> find_conflict(const Config& config, const Settings& asked);

}  // namespace ddpbench
