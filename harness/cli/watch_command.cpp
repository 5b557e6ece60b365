#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "config/options.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "watch/host_recorder.hpp"
#include "watch/watch.hpp"

namespace ddpbench {
namespace {

struct WatchArguments {
  std::string out;
  std::optional<std::int64_t> steps;
  std::optional<std::string> label;
  bool profile = false;
};

int watch(const WatchArguments& arguments, const CommandLine& job) {
  if (job.empty()) {
    throw InputError("watch needs the job's command after `--`: ddpbench watch -- python train.py");
  }
  if (arguments.label) parse_setting(find_option("label"), *arguments.label);
  WatchRequest request{.command = job, .label = arguments.label, .profile = arguments.profile};
  request.folder =
      arguments.out.empty() ? create_default_folder("watch") : std::filesystem::path(arguments.out);
  if (arguments.steps) request.stop = {.steps = *arguments.steps};
  const WatchOutcome outcome = watch_job(request);
  if (outcome.result) {
    // stdout belongs to the job. A closed stderr must not change the exit code either.
    std::signal(SIGPIPE, SIG_IGN);
    if (outcome.result->summary) {
      std::fputs(("\n" + render_run_text(*outcome.result)).c_str(), stderr);
    } else {
      log::warn(outcome.result->error.value_or(""));
    }
    log::info("the result is in " + request.folder.string());
  }
  if (outcome.exit.signal != 0) die_by(outcome.exit.signal);
  return outcome.exit.code;
}

}  // namespace

Command add_watch_command(CLI::App& app, const CommandLine& job) {
  auto arguments = std::make_shared<WatchArguments>();
  CLI::App* parser = app.add_subcommand(
      "watch", "Run your own PyTorch job unchanged, and show where each rank's step goes");
  parser->footer("Put the job's command after `--`. Its output and exit code stay its own.");
  parser
      ->add_option(
          "--out", arguments->out,
          "The folder to write, which all hosts must see; by default a new one in results/")
      ->type_name("DIR")
      ->check([](const std::string& folder) { return folder.empty() ? "is empty" : ""; });
  parser->add_option("--steps", arguments->steps, "Kill the job after this many measured steps")
      ->type_name("N")
      ->check(CLI::Range(1, 10'000'000).description(""));
  parser->add_flag(
      "--profile", arguments->profile,
      "Also trace five steps with PyTorch's profiler: after --steps, or else early on");
  parser->add_option("--label", arguments->label, "The machine's name in reports")
      ->type_name("TEXT");
  return {parser, [arguments, job] { return watch(*arguments, job); }};
}

Command add_watch_host_command(CLI::App& app) {
  auto folder = std::make_shared<std::string>();
  // Hidden: a rank starts it on each host on which no `watch` runs, and holds its input open.
  CLI::App* parser = app.add_subcommand("watch-host")->group("");
  parser->add_option("DIR", *folder)->required();
  return {parser, [folder] {
            const std::jthread recorder = record_host(*folder);
            for (char byte = 0; recorder.joinable() && read(STDIN_FILENO, &byte, 1) > 0;) {
            }
            return kExitDone;
          }};
}

}  // namespace ddpbench
