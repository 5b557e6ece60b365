#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "analysis/fleet/host_list.hpp"
#include "cli/commands.hpp"
#include "cli/percent_flag.hpp"
#include "cli/pooled_inputs.hpp"
#include "cli/report_options.hpp"
#include "report/document/wording.hpp"
#include "report/export/output_file.hpp"
#include "report/fleet/fleet_report.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

struct FleetFlags : ReportOptions {
  FleetOptions fleet;
  bool verbose = false;
};

std::string render_fleet(const FleetReport& report, Format format, bool verbose) {
  if (format == Format::json) return fleet_json(report);
  if (format == Format::csv) return fleet_csv(report);
  return render(fleet_document(report, verbose || format == Format::html), format);
}

int check_fleet(FleetFlags flags) {
  const bool names_only = lower(flags.output.format.value_or("")) == "hosts";
  if (names_only) flags.output.format = "text";
  flags.import.reads_past_damage = true;
  const std::vector<Input> inputs = flags.read();
  const PooledInputs pool(inputs);
  const FleetReport report{judge_fleet(pool.results, flags.fleet), pool.notes};
  const FleetVerdict& verdict = report.verdict;
  if (verdict.hosts.size() < kSmallestFleet) {
    throw InputError(fmt::format(
        "fleet needs results from {} hosts or more, and these are from {}. For two, use `compare`",
        kSmallestFleet, verdict.hosts.size()));
  }
  write_output(flags.output.file, pool.stored,
               names_only ? bad_host_list(verdict)
                          : render_fleet(report, format_of(flags.output), flags.verbose));
  if (names_only || flags.output.file) log::info(fleet_headline(report));
  if (pool.damage) throw InputError(*pool.damage);
  if (verdict.count(HostStatus::bad) + verdict.count(HostStatus::missing) > 0)
    return kExitThresholdMissed;
  return verdict.count(HostStatus::undecided) > 0 || !report.notes.empty() ? kExitUndecided
                                                                           : kExitDone;
}

}  // namespace

Command add_fleet_command(CLI::App& app) {
  auto flags = std::make_shared<FleetFlags>();
  CLI::App* parser = app.add_subcommand("fleet", "Find the bad hosts, from a result per host");
  parser->footer(
      "Examples:\n"
      "  ddpbench fleet results/check --expect 'node[01-32]'\n"
      "  ddpbench fleet results/check --format hosts\n\n"
      "Exits with 3 if a host is bad or missing, and with 4 if one cannot be judged.");
  parser
      ->add_option("RESULT", flags->paths,
                   "Results or logs of each host and of pairs of hosts, or a folder of those")
      ->required()
      ->type_name("");
  const auto expect = [flags](const std::string& list) {
    try {
      flags->fleet.expected = expand_host_list(list);
    } catch (const InputError& error) {
      throw InputError(fmt::format("--expect {}: {}", in_quotes(list), error.what()));
    }
  };
  CLI::Option* expected =
      parser
          ->add_option_function<std::string>(
              "--expect", expect, "The hosts that must have a result, such as 'node[01-32],gpu7'")
          ->type_name("HOSTS");
  add_max_slowdown_flag(*parser, flags->fleet.max_slowdown_percent,
                        "A host is slow if it is more than this far below the median (default: "
                        "from the spread of the hosts)");
  parser->add_flag("--verbose", flags->verbose, "Also show the limits, and every host's figures");
  flags->add_flags(*parser);
  parser->get_option("--format")
      ->description(
          "text, markdown, csv, json, html, or hosts for only the names of the bad hosts");
  expected->excludes("--anonymize");
  return {parser, [flags] { return check_fleet(*flags); }};
}

}  // namespace ddpbench
