#pragma once

#include <CLI/App.hpp>
#include <string>

namespace ddpbench {

/// The group of the flags that stand for config keys. A command's --help shows only those that its
/// page names.
inline constexpr const char* kConfigKeyGroup = "Other settings";
/// The same for the flags that say how to read a log.
inline constexpr const char* kLogFlagGroup = "For a training log";

/// Gives `app`, and the commands that are added later, their --help and --help-all.
void set_up_help(CLI::App& app);

/// Names the first word that no command or flag took, and what the user may have meant.
std::string describe_unknown(const CLI::App& app);

}  // namespace ddpbench
