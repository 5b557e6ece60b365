#pragma once

#include <CLI/App.hpp>
#include <functional>

namespace ddpbench {

/// A subcommand, and what runs when the user chose it. `run` returns the exit code.
struct Command {
  CLI::App* parser;
  std::function<int()> run;
};

Command add_report_command(CLI::App& app);
Command add_compare_command(CLI::App& app);
Command add_import_command(CLI::App& app);

}  // namespace ddpbench
