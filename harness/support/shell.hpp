#pragma once

#include <string>
#include <vector>

namespace ddpbench {

/// The words, quoted so that a shell would take them back as they are.
std::string as_shell_line(const std::vector<std::string>& words);

}  // namespace ddpbench
