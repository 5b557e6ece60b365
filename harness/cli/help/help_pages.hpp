#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What each --help says, apart from the descriptions of its flags.
namespace ddpbench {

struct HelpPage {
  std::vector<std::pair<std::string, std::string>> examples;  ///< The arguments, and what they do.
  /// The config keys and log flags that matter to it, separated by spaces. --help-all has the rest.
  std::string_view flags;
};

/// The page of a command. "" is the program's own, and "diagnose --" is for a user's own job.
/// A command without a page starts its footer with its examples.
HelpPage help_page(std::string_view command);

struct HelpGroup {
  std::string_view title;
  std::string_view names;  ///< Separated by spaces.
};

/// In the order in which they are shown. A name that no group has is listed all the same.
const std::vector<HelpGroup>& command_groups();
const std::vector<HelpGroup>& flag_groups();

}  // namespace ddpbench
