#include <CLI/CLI.hpp>
#include <memory>

#include "cli/measuring/launch_arguments.hpp"
#include "cli/number_flag.hpp"
#include "engine/studies/probe_studies.hpp"

namespace ddpbench {

Command add_allreduce_command(CLI::App& app, const CommandLine& command_line) {
  struct AllReduceArguments : LaunchArguments {
    bool pairs = false;
  };
  auto arguments = std::make_shared<AllReduceArguments>();
  CLI::App* parser =
      app.add_subcommand("allreduce", "Measure the links between the GPUs, without training");
  add_config_flags(*parser, *arguments);
  parser->add_flag("--pairs", arguments->pairs, "Also measure every pair of ranks, one at a time");
  return {parser, [=] {
            const StudyConfig study = arguments->study();
            return allreduce_study(arguments->enter(study, command_line), study,
                                   arguments->out_folder(), arguments->pairs);
          }};
}

Command add_loader_command(CLI::App& app, const CommandLine& command_line) {
  struct LoaderArguments : LaunchArguments {
    Figure images_per_s;
    std::optional<std::string> scratch;
  };
  auto arguments = std::make_shared<LoaderArguments>();
  CLI::App* parser = app.add_subcommand("loader", "Measure the data loader, without training");
  add_config_flags(*parser, *arguments);
  add_number_flag(*parser, "--images-per-s", arguments->images_per_s, 1, 1e9,
                  "The rate to feed, over all ranks (default: the GPUs' own, measured briefly)");
  parser
      ->add_option("--compare-shards", arguments->scratch,
                   "Also time the same images as loose files and as tar shards, in this folder")
      ->type_name("FOLDER");
  return {parser, [=] {
            const StudyConfig study = arguments->study();
            return loader_study(arguments->enter(study, command_line), study,
                                arguments->out_folder(), arguments->images_per_s,
                                arguments->scratch);
          }};
}

}  // namespace ddpbench
