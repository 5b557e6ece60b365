#include <CLI/CLI.hpp>
#include <vector>

#include "cli/commands.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

int main(int argc, char** argv) {
  using namespace ddpbench;
  try {
    CLI::App app("Shows where each rank's training step goes.", "ddpbench");
    app.set_version_flag("--version", "ddpbench " + ddpbench_version());
    const std::vector<Command> commands = {
#if __has_include("cli/report_command.cpp")
        add_report_command(app),
#endif
#if __has_include("cli/compare_command.cpp")
        add_compare_command(app),
#endif
#if __has_include("cli/import_command.cpp")
        add_import_command(app),
#endif
    };
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError(error.what());
    }
    for (const Command& command : commands) {
      if (command.parser->parsed()) return command.run();
    }
    throw InputError("name a command; --help lists them");
  } catch (const InputError& error) {
    log::error(error.what());
    return kExitBadInput;
  } catch (const std::exception& error) {
    log::error(error.what());
    return kExitFailed;
  }
}
