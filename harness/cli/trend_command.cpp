#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/percent_flag.hpp"
#include "cli/pooled_inputs.hpp"
#include "cli/report_options.hpp"
#include "report/export/output_file.hpp"
#include "report/trend/trend_report.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/utf8.hpp"

namespace ddpbench {
namespace {

struct TrendFlags : ReportOptions {
  Figure max_slowdown;
  bool verbose = false;
};

std::string render_trend(const TrendReport& report, Format format, bool verbose) {
  if (format == Format::json) return trend_json(report);
  if (format == Format::csv) return trend_csv(report);
  return render(trend_document(report, verbose || format == Format::html), format);
}

int show_trend(TrendFlags flags) {
  flags.import.reads_past_damage = true;
  const std::vector<Input> inputs = flags.read();
  const PooledInputs pool(inputs);
  const TrendReport report{history_of(pool.results), pool.notes, flags.max_slowdown,
                           pool.unreadable};
  if (std::ranges::none_of(report.history.cases, [](const CaseTrend& trend) {
        return trend.latest_ratio || (trend.failed_last != nullptr && !trend.points.empty());
      })) {
    throw InputError(
        "trend needs a rate for the same case from two times or more. The repeats of one sweep "
        "count as one");
  }
  write_output(flags.output.file, pool.stored,
               render_trend(report, format_of(flags.output), flags.verbose));
  const std::vector<std::string> misses = trend_misses(report);
  for (const std::string& miss : misses) log::error("--max-slowdown: " + printable(miss));
  if (pool.damage) throw InputError(*pool.damage);
  return misses.empty() ? kExitDone : kExitThresholdMissed;
}

}  // namespace

Command add_trend_command(CLI::App& app) {
  auto flags = std::make_shared<TrendFlags>();
  CLI::App* parser = app.add_subcommand("trend", "Say what got slower over time, and when");
  parser->footer(
      "Examples:\n"
      "  ddpbench trend nightly\n"
      "  ddpbench trend nightly --max-slowdown 5 --out trend.html");
  parser->add_option("RESULT", flags->paths, "Results, sweeps or logs, or a folder of those")
      ->required()
      ->type_name("");
  add_max_slowdown_flag(*parser, flags->max_slowdown,
                        "Exit with 3 if the latest rate is more than this far below the first "
                        "ones or a later peak, or cannot be checked");
  parser->add_flag("--verbose", flags->verbose, "Also list every run");
  flags->add_flags(*parser);
  return {parser, [flags] { return show_trend(*flags); }};
}

}  // namespace ddpbench
