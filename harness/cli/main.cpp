#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "cli/commands.hpp"
#include "cli/version.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// Names the first word that no command or flag took, with the nearest one.
std::string describe_unknown(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  std::vector<std::string> known;
  if (chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  } else {
    for (const CLI::Option* option : chosen[0]->get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  const std::string word = app.remaining(/*recurse=*/true).at(0);
  const bool is_flag = word.starts_with('-');
  if (!is_flag && !chosen.empty() && chosen[0]->get_name() == "watch") {
    return "put `--` before the job's command: ddpbench watch -- " + word + " ...";
  }
  const auto near = nearest(lower(word.substr(0, word.find('='))), known);
  const std::string kind = is_flag          ? "unknown flag "
                           : chosen.empty() ? "unknown command "
                                            : "unexpected ";
  return kind + in_quotes(word) +
         (near && is_flag != chosen.empty() ? "; did you mean " + *near + "?" : "; see --help");
}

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

int dispatch(int argc, char** argv) {
  CLI::App app("Shows where each rank's training step goes.", "ddpbench");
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
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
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
