#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/log_flags.hpp"
#include "cli/report_options.hpp"
#include "importers/traces/traces.hpp"
#include "report/export/anonymize.hpp"
#include "report/export/output_file.hpp"
#include "support/errors.hpp"

namespace ddpbench {

void add_output_flags(CLI::App& parser, Output& output) {
  parser
      .add_option(
          "--format", output.format,
          "text, markdown, csv, json or html (default: by the extension of --out, else text)")
      ->type_name("FORMAT");
  parser.add_option("--out", output.file, "Write to this file instead of stdout")
      ->type_name("FILE");
}

void add_anonymize_flag(CLI::App& parser, bool& anonymous) {
  parser.add_flag("--anonymize", anonymous,
                  "Leave out host names, user names, paths and serial numbers");
}

void ReportOptions::add_flags(CLI::App& parser) {
  add_output_flags(parser, output);
  add_anonymize_flag(parser, anonymous);
  add_log_flags(parser, import);
}

std::vector<Input> ReportOptions::read() const {
  format_of(output);  // A mistyped format is refused before any reading.
  std::vector<Input> inputs;
  inputs.reserve(paths.size());
  if (joins_traces && paths.size() > 1 && std::ranges::all_of(paths, is_trace_file)) {
    inputs.push_back({paths[0], read_traces({paths.begin(), paths.end()}, import)});
  } else {
    for (const std::string& path : paths) inputs.push_back({path, read_input(path, import)});
  }
  if (anonymous) anonymize(inputs);
  return inputs;
}

void ReportOptions::write(const Report& report) const {
  if (!anonymous || format_of(output) != Format::json) return write_report(report, output);
  std::vector<const StoredResult*> inputs;
  inputs.reserve(report.stored.size());
  for (const auto& [result, stored] : report.stored) inputs.push_back(stored);
  write_output(output.file, inputs, without_origins(render(report, Format::json)));
}

Command add_report_command(CLI::App& app) {
  auto options = std::make_shared<ReportOptions>();
  options->joins_traces = true;
  CLI::App* parser =
      app.add_subcommand("report", "Show results, sweeps, other tools' logs or profiler traces");
  parser
      ->add_option("RESULT", options->paths,
                   "A result, a sweep, a folder of those, a log, or one job's profiler traces")
      ->required()
      ->type_name("");
  options->add_flags(*parser);
  return {parser, [options] {
            const std::vector<Input> inputs = options->read();
            options->write(Report::by_label(inputs));
            return kExitDone;
          }};
}

}  // namespace ddpbench
