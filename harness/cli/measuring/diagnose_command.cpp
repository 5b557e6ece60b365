#include <CLI/CLI.hpp>
#include <memory>

#include "analysis/diagnose/experiments.hpp"
#include "cli/measuring/launch_arguments.hpp"
#include "support/errors.hpp"

namespace ddpbench {

Command add_diagnose_command(CLI::App& app, const CommandLine& command_line) {
  struct DiagnoseArguments : LaunchArguments {
    int budget_s = 180;
  };
  auto arguments = std::make_shared<DiagnoseArguments>();
  CLI::App* parser = app.add_subcommand(
      "diagnose", "Name the bottleneck by experiment, and measure what each remedy gains");
  parser->footer(
      "To diagnose your own job, put its command after `--`. Only --budget, --out, --label and "
      "--verbose apply then.");
  add_budget_flag(*parser, arguments->budget_s);
  add_config_flags(*parser, *arguments);
  return {parser, [=] {
            const StudyConfig study = arguments->study();
            std::error_code ignored;
            if (const auto out = arguments->out_folder();
                out &&
                std::filesystem::equivalent(arguments->config, *out / kBestConfigFile, ignored)) {
              throw InputError("diagnose would overwrite its config, " + arguments->config +
                               "; choose another folder with --out");
            }
            const Launch launch = arguments->enter(study, command_line);
            return diagnose_study(launch, study, arguments->out_folder(), arguments->budget_s);
          }};
}

}  // namespace ddpbench
