#pragma once

#include <string>

#include "support/setting.hpp"

namespace ddpbench {

/// A config file that sets these keys, under a comment. Null settings are left out.
std::string config_text(const Settings& settings, const std::string& comment);

}  // namespace ddpbench
