// Takes the place of measuring_commands.cpp in a build without LibTorch.

#include "cli/commands.hpp"
#include "cli/version.hpp"
#include "support/errors.hpp"

namespace ddpbench {

std::vector<Command> add_measuring_commands(CLI::App& app, const CommandLine& /*command_line*/) {
  std::vector<Command> commands;
  for (const std::string name : {"run", "sweep", "diagnose", "allreduce", "loader", "machine"}) {
    commands.push_back({app.add_subcommand(name)->allow_extras()->group(""), [name]() -> int {
                          throw InputError(
                              "this build only reads results; launch/setup.sh builds "
                              "the one that has `" +
                              name + "`");
                        }});
  }
  return commands;
}

Software measuring_libraries() { return {}; }

void refuse_on_all_ranks(const std::string& /*message*/) {}

}  // namespace ddpbench
