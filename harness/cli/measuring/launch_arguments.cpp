#include "cli/measuring/launch_arguments.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/help/help_text.hpp"
#include "cli/version.hpp"
#include "config/options.hpp"
#include "engine/dist/job/mpi_world.hpp"
#include "engine/runtime/libraries.hpp"
#include "engine/studies/session/software.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr int kMostLocalRanks = 1024;

/// Replaces this process by mpirun, which starts the same command line on each rank.
[[noreturn]] void start_ranks(int ranks, const CommandLine& command_line, bool bind_cores) {
  // mpirun does not report that it could not pass on the ranks' output.
  if (write(STDOUT_FILENO, "", 0) != 0) throw std::runtime_error("cannot write to stdout");
  CommandLine words = {mpi::launcher(), "-np",  std::to_string(ranks),
                       "--bind-to",     "none", "--oversubscribe"};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  // Open MPI 5 holds back a part of a line from stdout, and may then print it on stderr.
  if (mpi::library_version().starts_with("Open MPI v5.")) {
    words.insert(words.end(), {"--output", ":raw"});
  }
  words.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  words.insert(words.end(), command_line.begin() + 1, command_line.end());
  if (bind_cores) words.emplace_back("--bind-cores");
  if (log::is_terminal()) setenv(log::kTerminalVariable, "1", 1);
  // This hides Open MPI 4's own account of a failed rank. Version 5 refuses --quiet.
  setenv("OMPI_MCA_orte_execute_quiet", "1", 0);
  // Open MPI refuses to start on a machine without ssh, even if it has no other host to reach.
  setenv("OMPI_MCA_plm_rsh_agent", "ssh : rsh : false", 0);
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  throw std::runtime_error(fmt::format("--np needs Open MPI's mpirun: {}", std::strerror(errno)));
}

}  // namespace

StudyConfig LaunchArguments::study() const {
  if (lower(config) == "true" || lower(config) == "false") {
    throw InputError("a switch takes no value: write, for example, --sync-bn or --no-sync-bn");
  }
  StudyConfig read = config.empty() ? StudyConfig{} : read_study(config);
  Settings given;
  for (const auto& [key, text] : flags) given[key] = parse_setting(find_option(key), text);
  apply_flags(read, given);
  return read;
}

Launch LaunchArguments::enter(const StudyConfig& study, const CommandLine& command_line) const {
  return enter_launch(ranks, command_line, !study.given.contains("bind_cores"));
}

void add_np_flag(CLI::App& parser, int& ranks) {
  parser.add_option("--np", ranks, "Start this many ranks on this host, one per GPU")
      ->type_name("N")
      ->check(CLI::Range(1, kMostLocalRanks));
}

void add_config_flags(CLI::App& parser, LaunchArguments& arguments) {
  parser.add_option(
      "config", arguments.config,
      "A YAML file of settings: batch_size: 256 stands for --batch-size 256. Flags win");
  parser
      .add_option("--out", arguments.out, "The folder to write; by default a new one in results/")
      ->type_name("DIR")
      ->check([](const std::string& folder) { return folder.empty() ? "is empty" : ""; });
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
          fmt::format("{}. Takes {}. Default: {}", option.help, option.kind.description, fallback));
      added->type_name("VALUE");
    }
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)->group(kConfigKeyGroup);
  }
}

Software measuring_libraries() { return with_mpi_and_source(torch_libraries()); }

bool must_start_ranks(const Launch& launch, int ranks) {
  if (ranks == 0 || ranks == launch.size) return false;
  // An interactive Slurm shell is a step of one task.
  if (launch.size == 1 && (launch.launcher == "alone" || launch.launcher == "srun")) return true;
  throw InputError(fmt::format("--np {} contradicts the {} rank(s) that {} started", ranks,
                               launch.size, launch.launcher));
}

Launch enter_launch(int ranks, const CommandLine& command_line, bool bind_cores) {
  Launch launch = detect_launch();
  if (must_start_ranks(launch, ranks)) start_ranks(ranks, command_line, bind_cores);
  log::set_rank(launch.rank);
  return launch;
}

}  // namespace ddpbench
