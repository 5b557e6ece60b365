#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>
#include <vector>

#include "cli/commands.hpp"
#include "cli/help/help_text.hpp"
#include "cli/version.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/verbosity.hpp"

namespace ddpbench {
namespace {

/// `diagnose -- config.yaml` names a config, not a job.
bool is_config_file(const CommandLine& words) {
  return words.size() == 1 && std::filesystem::is_regular_file(words[0]) &&
         access(words[0].c_str(), X_OK) != 0;
}

/// The user's own command after `watch ... --` or `diagnose ... --`. It is taken off the arguments,
/// so that none of it is parsed.
CommandLine take_job(int& argc, char** argv) {
  const CommandLine words(argv, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  if (argc < 2 || dashes == words.end()) return {};
  CommandLine job(dashes + 1, words.end());
  if (words[1] != "watch" && (words[1] != "diagnose" || is_config_file(job))) return {};
  argc = static_cast<int>(dashes - words.begin());
  return job;
}

/// These commands print a short answer, unless they are asked for more.
void add_verbose_flags(CLI::App& app) {
  static const std::set<std::string> names = {
      "watch", "run", "sweep", "diagnose", "loader", "allreduce", "report", "predict", "import"};
  for (CLI::App* parser : app.get_subcommands({})) {
    if (!names.contains(parser->get_name())) continue;
    parser->add_flag_callback(
        "--verbose", [] { set_verbose(true); }, "Also show the details");
  }
}

int dispatch(int argc, char** argv) {
  CLI::App app("ddpbench shows why distributed training is slow, and compares machines",
               "ddpbench");
  set_up_help(app);
  app.set_version_flag("--version", version_text,
                       "Print the versions of ddpbench and its libraries");
  app.require_subcommand(0, 1);
  const CommandLine job = take_job(argc, argv);
  std::vector<Command> commands = {add_watch_command(app, job), add_watch_host_command(app)};
  if (job.empty()) {
    std::ranges::move(add_measuring_commands(app, {argv, argv + argc}),
                      std::back_inserter(commands));
  } else {
    commands.push_back(add_diagnose_job_command(app, job));
  }
  commands.push_back(add_report_command(app));
  commands.push_back(add_compare_command(app));
  commands.push_back(add_fleet_command(app));
  commands.push_back(add_trend_command(app));
  commands.push_back(add_predict_command(app));
  commands.push_back(add_import_command(app));
  commands.push_back(add_setup_command(app));
  add_verbose_flags(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    return app.exit(request);  // On every rank, because the hosts' builds may differ.
  } catch (const CLI::Success& request) {
    return is_first_rank() ? app.exit(request) : kExitDone;
  } catch (const CLI::ExtrasError&) {
    throw InputError(describe_unknown(app));
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  for (const Command& command : commands) {
    if (command.parser->parsed()) return command.run();
  }
  throw InputError("name a command; --help lists them");
}

}  // namespace
}  // namespace ddpbench

int main(int argc, char** argv) {
  using namespace ddpbench;
  try {
    const int status = dispatch(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    log::error("cannot write to stdout");
    return status == kExitDone ? kExitFailed : status;
  } catch (const InputError& error) {
    refuse_on_all_ranks(error.what());
    log::error(error.what());
    return kExitBadInput;
  } catch (const std::exception& error) {
    log::error(error.what());
    return kExitFailed;
  }
}
