#include "cli/version.hpp"

#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {

std::string version_text() {
  std::vector<std::string> lines = {"ddpbench " + ddpbench_version()};
  for (const auto& [name, version] : measuring_libraries()) {
    if (version && name != "ddpbench") lines.push_back(name + " " + *version);
  }
  for (const std::string_view library : split(DDPBENCH_BUILT_WITH, ','))
    lines.emplace_back(library);
  return join(lines, "\n");
}

}  // namespace ddpbench
