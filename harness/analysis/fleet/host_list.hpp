#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ddpbench {

/// The names in a list as Slurm writes it, such as "node[01-04,07],gpu1". White space separates
/// names too. Throws InputError for a malformed list, or one of over 100,000 names.
std::vector<std::string> expand_host_list(std::string_view list);

}  // namespace ddpbench
