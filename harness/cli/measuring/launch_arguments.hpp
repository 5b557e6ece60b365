#pragma once

#include <CLI/App.hpp>
#include <map>
#include <string>

#include "cli/commands.hpp"
#include "engine/studies/studies.hpp"

namespace ddpbench {

/// The arguments that the measuring commands share.
struct LaunchArguments {
  std::string config;
  std::string out;
  int ranks = 0;
  std::map<std::string, std::string> flags;

  OptionalPath out_folder() const { return out.empty() ? OptionalPath() : OptionalPath(out); }
  /// The config file with the flags applied.
  StudyConfig study() const;
  /// enter_launch(), binding the ranks that it starts unless the study says otherwise.
  Launch enter(const StudyConfig& study, const CommandLine& command_line) const;
};

void add_np_flag(CLI::App& parser, int& ranks);
/// Adds CONFIG, --out, --np and a flag for each config key.
void add_config_flags(CLI::App& parser, LaunchArguments& arguments);

/// Whether --np asks for ranks that no launcher has started.
bool must_start_ranks(const Launch& launch, int ranks);
/// This process's place in the launch, which it first makes if --np asks for one.
Launch enter_launch(int ranks, const CommandLine& command_line, bool bind_cores);

}  // namespace ddpbench
