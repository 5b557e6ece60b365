#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "config/options.hpp"
#include "watch/job_diagnosis.hpp"

namespace ddpbench {

void add_budget_flag(CLI::App& parser, int& budget_s) {
  parser
      .add_option("--budget", budget_s,
                  "The time to take, start-up included. The first experiment always runs, even if "
                  "it takes longer. Default: 180")
      ->type_name("SECONDS")
      ->check(CLI::Range(5, 86'400));
}

Command add_diagnose_job_command(CLI::App& app, const CommandLine& job) {
  struct DiagnoseJobArguments {
    int budget_s = 180;
    std::optional<std::string> out;
    std::optional<std::string> label;
  };
  auto arguments = std::make_shared<DiagnoseJobArguments>();
  CLI::App* parser =
      app.add_subcommand("diagnose", "Find your own job's bottleneck by experiments on that job");
  parser->footer(
      "Put the job's command after `--`. diagnose starts it several times, for a few steps each.");
  add_budget_flag(*parser, arguments->budget_s);
  parser
      ->add_option("--out", arguments->out, "The folder to write; by default a new one in results/")
      ->type_name("DIR")
      ->check([](const std::string& folder) { return folder.empty() ? "is empty" : ""; });
  parser->add_option("--label", arguments->label, "The machine's name in reports")
      ->type_name("TEXT");
  return {parser, [arguments, job] {
            if (arguments->label) parse_setting(find_option("label"), *arguments->label);
            return diagnose_job(job, arguments->out, arguments->label, arguments->budget_s);
          }};
}

}  // namespace ddpbench
