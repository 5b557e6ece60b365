#pragma once

#include <CLI/App.hpp>
#include <functional>
#include <string>
#include <vector>

namespace ddpbench {

/// A subcommand, and what runs when the user chose it. `run` returns the exit code.
struct Command {
  CLI::App* parser;
  std::function<int()> run;
};

/// The results neither pass nor fail a check.
inline constexpr int kExitUndecided = 4;

using CommandLine = std::vector<std::string>;

std::vector<Command> add_measuring_commands(CLI::App& app, const CommandLine& command_line);
Command add_diagnose_command(CLI::App& app, const CommandLine& command_line);
Command add_allreduce_command(CLI::App& app, const CommandLine& command_line);
Command add_loader_command(CLI::App& app, const CommandLine& command_line);
/// Under a launcher every rank finds the same bad usage: one prints it, and all exit. Returns if
/// this process is alone.
void refuse_on_all_ranks(const std::string& message);
/// False for the ranks after the first that a launcher has started.
bool is_first_rank();

/// `job` is the user's own command, which follows `--`.
Command add_watch_command(CLI::App& app, const CommandLine& job);
Command add_watch_host_command(CLI::App& app);
Command add_diagnose_job_command(CLI::App& app, const CommandLine& job);
void add_budget_flag(CLI::App& parser, int& budget_s);

Command add_report_command(CLI::App& app);
Command add_compare_command(CLI::App& app);
Command add_fleet_command(CLI::App& app);
Command add_trend_command(CLI::App& app);
Command add_import_command(CLI::App& app);
Command add_predict_command(CLI::App& app);
Command add_setup_command(CLI::App& app);

}  // namespace ddpbench
