#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "cli/number_flag.hpp"
#include "cli/percent_flag.hpp"
#include "cli/report_options.hpp"
#include "report/document/wording.hpp"
#include "report/export/output_file.hpp"
#include "report/sections/assemble.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

constexpr double kStrictPercent = 5;

struct CompareOptions : ReportOptions {
  Figure max_slowdown;
  bool strict = false;
  std::vector<std::string> prices;
  Figure train_samples;
  Figure train_tokens;
  bool verbose = false;
};

/// A terminal cannot fold the detail away, so it gets the decision alone.
void write_comparison(const CompareOptions& options, const Report& report) {
  if (options.verbose || options.output.file || options.output.format ||
      !opens_with_decision(report))
    return options.write(report);
  Document document = report_document(report, /*with_charts=*/false);
  document.blocks.resize(document.folded_from.value_or(document.blocks.size()));
  document.add(Paragraph{"For every case and the evidence, add --verbose or --out report.html."});
  write_output(std::nullopt, {}, to_plain_text(document));
}

int compare(const CompareOptions& options) {
  if (options.paths.size() < 2)
    throw InputError("compare needs a baseline and at least one other result");
  const std::vector<Input> inputs = options.read();
  Report report = Report::compare(inputs);
  for (const std::string& price : options.prices) report.set_price(price);
  TrainingSize& size = report.training_size;
  size = {options.train_samples.value_or(size.samples), options.train_tokens.value_or(size.tokens)};
  if (options.max_slowdown || options.strict)
    report.check_slowdown(options.max_slowdown.value_or(kStrictPercent), options.strict);
  write_comparison(options, report);
  if (!report.gate || report.gate->passed()) return kExitDone;
  for (const std::string& miss : report.gate->misses)
    log::error("--max-slowdown: " + printable(miss));
  for (const std::string& doubt : report.gate->undecided)
    log::error("--strict: " + printable(doubt));
  return report.gate->misses.empty() ? kExitUndecided : kExitThresholdMissed;
}

}  // namespace

Command add_compare_command(CLI::App& app) {
  auto options = std::make_shared<CompareOptions>();
  CLI::App* parser = app.add_subcommand("compare", "Say how much faster, how sure, and why");
  parser
      ->add_option(
          "RESULT", options->paths,
          "The baseline, then the others. Each is a result, a sweep, a folder of those, or a log")
      ->required()
      ->type_name("");
  options->add_flags(*parser);
  add_max_slowdown_flag(
      *parser, options->max_slowdown,
      "Exit with 3 if a rate is more than this far below the baseline's, or cannot be checked");
  parser->add_flag("--strict", options->strict,
                   "Also exit with 3 if any setting differs, and with 4 if the runs are too few or "
                   "too noisy to decide. --max-slowdown is then 5 by default");
  parser
      ->add_option("--price", options->prices,
                   "A machine's price per hour, to show which is cheaper; may be repeated")
      ->type_name("LABEL=PER_HOUR")
      ->allow_extra_args(false);
  add_number_flag(*parser, "--train-samples", options->train_samples, 1, 1e18,
                  "The samples in the training run to price (default: 90 epochs of ImageNet)");
  add_number_flag(*parser, "--train-tokens", options->train_tokens, 1, 1e18,
                  "The same for a language model (default: 1e10)");
  parser->add_flag("--verbose", options->verbose, "Show every case, and not only the decision");
  return {parser, [options] { return compare(*options); }};
}

}  // namespace ddpbench
