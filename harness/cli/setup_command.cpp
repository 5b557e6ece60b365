#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/pip_installation.hpp"
#include "support/errors.hpp"

namespace ddpbench {

Command add_setup_command(CLI::App& app) {
  const auto installation = PipInstallation::find();
  CLI::App* parser =
      app.add_subcommand("setup", "Build the engine that run, sweep and the other benchmarks need");
  parser->footer(
      "It installs missing packages with apt or conda, downloads PyTorch unless you have 2.8 or "
      "later, and compiles for several minutes. The engine goes into $DDPBENCH_CACHE, by default "
      "~/.cache/ddpbench.");
  if (!installation) parser->group("");
  return {parser, [installation]() -> int {
            if (installation) installation->build_engine();
            throw InputError(
                "`setup` is for a ddpbench that pip installed. In a checkout, run launch/setup.sh, "
                "which builds build/ddpbench with every command");
          }};
}

}  // namespace ddpbench
