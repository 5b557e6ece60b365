// Takes the place of measuring_commands.cpp in a build without LibTorch. In a pip installation,
// these commands hand over to the engine that `ddpbench setup` built.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <array>
#include <utility>

#include "cli/commands.hpp"
#include "cli/pip_installation.hpp"
#include "cli/version.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 6> kEngineCommands = {{
    {"run", "Measure one configuration"},
    {"sweep", "Measure every combination of a config's sweep: map"},
    {"diagnose", "Find your own job's bottleneck by experiments on that job"},
    {"allreduce", "Measure the links between the GPUs, without training"},
    {"loader", "Measure the data loader, without training"},
    {"machine", "Print the inventory and what looks wrong in it"},
}};

std::string why_unavailable(const std::string& name, const std::optional<std::string>& problem) {
  std::string why =
      problem
          ? fmt::format("`{}` needs the engine. {}", name, *problem)
          : fmt::format("this build has no engine. launch/setup.sh builds the one that has `{}`.",
                        name);
  if (name == "diagnose") why += " Your own job needs none: ddpbench diagnose -- python train.py";
  return why;
}

}  // namespace

std::vector<Command> add_measuring_commands(CLI::App& app, const CommandLine& command_line) {
  const auto installation = PipInstallation::find();
  const auto problem = installation ? installation->engine_problem() : std::nullopt;
  std::vector<Command> commands;
  for (const auto& [name, description] : kEngineCommands) {
    // `diagnose -- COMMAND` works without the engine, so its help is about that form.
    const bool takes_job = std::string_view(name) == "diagnose";
    CLI::App* parser =
        takes_job ? add_diagnose_job_command(app, {}).parser : app.add_subcommand(name);
    const std::string why = why_unavailable(name, problem);
    parser->description(description)->allow_extras();
    parser->footer(takes_job ? fmt::format("{}\n\nWithout a command, it experiments on a built-in "
                                           "model, which needs the engine. {}",
                                           parser->get_footer(),
                                           problem.value_or("launch/setup.sh builds it."))
                             : why);
    if (!installation && !takes_job) parser->group("");
    if (installation && !problem) {
      // Before any flag is read, so that the engine answers --help too.
      parser->preparse_callback([=](std::size_t) { installation->start_engine(command_line); });
    }
    commands.push_back({parser, [why]() -> int { throw InputError(why); }});
  }
  return commands;
}

Software measuring_libraries() {
  const auto installation = PipInstallation::find();
  return installation ? Software{{"ddpbench_source", installation->source_digest()}} : Software{};
}

bool is_first_rank() { return true; }

void refuse_on_all_ranks(const std::string& /*message*/) {}

}  // namespace ddpbench
