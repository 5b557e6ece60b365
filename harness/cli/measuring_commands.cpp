// run, sweep and machine: the commands that every rank of a launch executes.

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstring>
#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "config/options.hpp"
#include "studies/studies.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

constexpr int kMostLocalRanks = 1024;

struct Arguments {
  std::string config;
  std::string out;
  int ranks = 0;
  std::map<std::string, std::string> flags;
  bool dry_run = false;
  bool resume = false;

  OptionalPath out_folder() const { return out.empty() ? OptionalPath() : OptionalPath(out); }

  StudyConfig study() const {
    StudyConfig read = config.empty() ? StudyConfig{} : read_study(config);
    Settings given;
    for (const auto& [key, text] : flags) given[key] = parse_setting(find_option(key), text);
    apply_flags(read, given);
    return read;
  }
};

void add_np_flag(CLI::App& parser, int& ranks) {
  parser.add_option("--np", ranks, "Start this many local ranks through mpirun")
      ->check(CLI::Range(1, kMostLocalRanks));
}

void add_config_flags(CLI::App& parser, Arguments& arguments) {
  parser.add_option("config", arguments.config, "A YAML file with the keys below; flags win");
  parser
      .add_option("--out", arguments.out, "The folder to write; by default a new one in results/")
      ->type_name("DIR");
  add_np_flag(parser, arguments.ranks);
  for (const Option& option : options()) {
    const std::string flag = "--" + option.flag();
    const auto set = [&arguments, key = option.key](const std::string& text) {
      arguments.flags[key] = text;
    };
    const std::string fallback = option.default_text.empty() ? "none" : option.default_text;
    CLI::Option* added = nullptr;
    if (option.kind.is_switch) {
      added = parser.add_flag_function(
          fmt::format("{},!--no-{}", flag, option.flag()),
          [set](std::int64_t on) { set(on > 0 ? "true" : "false"); },
          fmt::format("{}. Default: {}", option.help, fallback));
    } else {
      added = parser.add_option_function<std::string>(
          flag, set,
          fmt::format("{}.\nTakes {}. Default: {}", option.help, option.kind.description,
                      fallback));
      added->type_name("VALUE");
    }
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)->group("Config keys");
  }
}

/// Replaces this process by mpirun, which starts the same command line on each rank.
[[noreturn]] void start_ranks(int ranks, const CommandLine& command_line, bool bind_cores) {
  CommandLine words = {"mpirun",    "-np",  std::to_string(ranks), "--quiet",
                       "--bind-to", "none", "--oversubscribe"};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  words.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  words.insert(words.end(), command_line.begin() + 1, command_line.end());
  if (bind_cores) words.emplace_back("--bind-cores");
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  throw std::runtime_error(fmt::format("--np needs Open MPI's mpirun: {}", std::strerror(errno)));
}

/// Whether --np asks for ranks that no launcher has started.
bool must_start_ranks(const Launch& launch, int ranks) {
  if (ranks == 0 || ranks == launch.size) return false;
  // An interactive Slurm shell is a step of one task.
  if (launch.size == 1 && (launch.launcher == "alone" || launch.launcher == "srun")) return true;
  throw InputError(fmt::format("--np {} contradicts the {} rank(s) that {} started", ranks,
                               launch.size, launch.launcher));
}

/// This process's place in the launch, which it first makes if --np asks for one.
Launch enter_launch(int ranks, const CommandLine& command_line, bool bind_cores) {
  Launch launch = detect_launch();
  if (must_start_ranks(launch, ranks)) start_ranks(ranks, command_line, bind_cores);
  log::set_rank(launch.rank);
  return launch;
}

Command add_run_command(CLI::App& app, const CommandLine& command_line) {
  auto arguments = std::make_shared<Arguments>();
  CLI::App* parser = app.add_subcommand("run", "Measure one configuration");
  add_config_flags(*parser, *arguments);
  return {parser, [=] {
            const StudyConfig study = arguments->study();
            const Launch launch =
                enter_launch(arguments->ranks, command_line, !study.given.contains("bind_cores"));
            return run_study(launch, study, arguments->out_folder());
          }};
}

Command add_sweep_command(CLI::App& app, const CommandLine& command_line) {
  auto arguments = std::make_shared<Arguments>();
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
            const Launch launch =
                enter_launch(arguments->ranks, command_line, !study.given.contains("bind_cores"));
            return sweep_study(launch, study, arguments->out_folder(), arguments->resume);
          }};
}

Command add_machine_command(CLI::App& app, const CommandLine& command_line) {
  struct MachineArguments {
    std::string data;
    std::string format = "text";
    int ranks = 0;
  };
  auto arguments = std::make_shared<MachineArguments>();
  CLI::App* parser =
      app.add_subcommand("machine", "Print the inventory and what looks wrong in it");
  parser->add_option("--data", arguments->data, "Also describe the storage under this folder")
      ->type_name("DIR");
  parser->add_option("--format", arguments->format, "text or json")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  add_np_flag(*parser, arguments->ranks);
  return {parser, [=] {
            const Launch launch = enter_launch(arguments->ranks, command_line, false);
            const OptionalPath data = arguments->data.empty() ? OptionalPath() : arguments->data;
            return machine_study(launch, data, arguments->format == "json");
          }};
}

}  // namespace

std::vector<Command> add_measuring_commands(CLI::App& app, const CommandLine& command_line) {
  return {add_run_command(app, command_line), add_sweep_command(app, command_line),
          add_machine_command(app, command_line)};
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
