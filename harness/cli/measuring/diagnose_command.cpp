#include <CLI/CLI.hpp>
#include <memory>

#include "cli/measuring/launch_arguments.hpp"

namespace ddpbench {

Command add_diagnose_command(CLI::App& app, const CommandLine& command_line) {
  struct DiagnoseArguments : LaunchArguments {
    int budget_s = 180;
  };
  auto arguments = std::make_shared<DiagnoseArguments>();
  CLI::App* parser = app.add_subcommand(
      "diagnose", "Name the bottleneck by experiment, and measure what each remedy gains");
  parser
      ->add_option("--budget", arguments->budget_s,
                   "The most time to take, start-up and autotuning included. Default: 180")
      ->type_name("SECONDS")
      ->check(CLI::Range(5, 86'400));
  add_config_flags(*parser, *arguments);
  return {parser, [=] {
            const StudyConfig study = arguments->study();
            const Launch launch = arguments->enter(study, command_line);
            return diagnose_study(launch, study, arguments->out_folder(), arguments->budget_s);
          }};
}

}  // namespace ddpbench
