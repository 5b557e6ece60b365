// run, sweep and machine, and the list of all commands that every rank of a launch executes.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/measuring/launch_arguments.hpp"
#include "engine/studies/probe_studies.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

struct SweepArguments : LaunchArguments {
  bool dry_run = false;
  bool resume = false;
};

Command add_run_command(CLI::App& app, const CommandLine& command_line) {
  auto arguments = std::make_shared<LaunchArguments>();
  CLI::App* parser = app.add_subcommand("run", "Measure one configuration");
  add_config_flags(*parser, *arguments);
  return {parser, [=] {
            const StudyConfig study = arguments->study();
            const Launch launch = arguments->enter(study, command_line);
            return run_study(launch, study, arguments->out_folder());
          }};
}

Command add_sweep_command(CLI::App& app, const CommandLine& command_line) {
  auto arguments = std::make_shared<SweepArguments>();
  CLI::App* parser =
      app.add_subcommand("sweep", "Measure every combination of a config's sweep: map");
  add_config_flags(*parser, *arguments);
  parser->add_flag("--dry-run", arguments->dry_run, "List the cases and measure nothing");
  parser->add_flag("--resume", arguments->resume, "Continue the sweep in --out, or start it there")
      ->needs("--out");
  return {parser, [=] {
            if (arguments->config.empty() && !arguments->flags.contains("repeats")) {
              throw InputError("sweep needs a config file, or --repeats for one configuration");
            }
            const StudyConfig study = arguments->study();
            if (arguments->dry_run) {
              const Launch launch = detect_launch();
              const bool more = must_start_ranks(launch, arguments->ranks);
              const std::string plan = describe_sweep(study, more ? arguments->ranks : launch.size);
              if (launch.rank == 0) fmt::print("{}", plan);
              return kExitDone;
            }
            const Launch launch = arguments->enter(study, command_line);
            return sweep_study(launch, study, arguments->out_folder(), arguments->resume);
          }};
}

Command add_machine_command(CLI::App& app, const CommandLine& command_line) {
  struct MachineArguments {
    std::string data;
    std::string format = "text";
    int ranks = 0;
    bool measure = false;
    LaunchArguments test;
  };
  auto arguments = std::make_shared<MachineArguments>();
  CLI::App* parser =
      app.add_subcommand("machine", "Print the inventory and what looks wrong in it");
  parser->add_option("--data", arguments->data, "Also describe the storage under this folder")
      ->type_name("DIR");
  parser->add_option("--format", arguments->format, "text or json")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  add_np_flag(*parser, arguments->ranks);
  parser
      ->add_flag("--measure", arguments->measure,
                 "Also time each GPU and host, and say whether the GPUs are normal")
      ->excludes("--data");
  parser
      ->add_option("--out", arguments->test.out,
                   "With --measure: the folder to write; by default a new one in results/")
      ->type_name("DIR")
      ->needs("--measure");
  parser
      ->add_option_function<std::string>(
          "--label",
          [arguments](const std::string& name) { arguments->test.flags["label"] = name; },
          "With --measure: the machine's name in reports")
      ->type_name("NAME")
      ->needs("--measure");
  return {parser, [=] {
            if (arguments->measure) {
              const StudyConfig study = arguments->test.study();
              return hardware_study(enter_launch(arguments->ranks, command_line, false), study,
                                    arguments->test.out_folder(), arguments->format == "json");
            }
            const Launch launch = enter_launch(arguments->ranks, command_line, false);
            const OptionalPath data = arguments->data.empty() ? OptionalPath() : arguments->data;
            return machine_study(launch, data, arguments->format == "json");
          }};
}

}  // namespace

std::vector<Command> add_measuring_commands(CLI::App& app, const CommandLine& command_line) {
  return {add_run_command(app, command_line),      add_sweep_command(app, command_line),
          add_diagnose_command(app, command_line), add_allreduce_command(app, command_line),
          add_loader_command(app, command_line),   add_machine_command(app, command_line)};
}

bool is_first_rank() {
  try {
    return detect_launch().rank == 0;
  } catch (const InputError&) {
    return true;
  }
}

void refuse_on_all_ranks(const std::string& message) {
  Launch launch;
  try {
    launch = detect_launch();
  } catch (const InputError&) {
    return;  // The launcher's variables are themselves what is being refused.
  }
  if (launch.size > 1) refuse_launch(launch, message);
}

}  // namespace ddpbench
