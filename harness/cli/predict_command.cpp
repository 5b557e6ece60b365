#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <set>

#include "analysis/predict/predict.hpp"
#include "cli/commands.hpp"
#include "cli/number_flag.hpp"
#include "cli/report_options.hpp"
#include "report/export/anonymize.hpp"
#include "report/export/output_file.hpp"
#include "report/probes/probe_parts.hpp"
#include "report/terminal/result_text.hpp"
#include "results/io/json.hpp"
#include "results/io/steps_reader.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

// Enough for any spread, and it bounds the memory.
constexpr std::size_t kMostStepRows = 1'000'000;

struct PredictRequest {
  std::string run;
  std::optional<std::string> link;
  Figure latency_us;
  Figure gb_per_s;
  std::string ranks = "2,4,8,16,32,64,128,256,512,1024";
  Output output;
  bool anonymous = false;
};

std::vector<int> parse_rank_counts(const std::string& text) {
  std::set<int> counts;
  for (const auto word : split(text, ',')) {
    counts.insert(static_cast<int>(std::clamp<std::int64_t>(parse_integer(trim(word)).value_or(0),
                                                            0, kMostPredictedRanks + 1)));
  }
  if (counts.empty() || *counts.begin() < 2 || *counts.rbegin() > kMostPredictedRanks) {
    throw InputError(fmt::format("--ranks {}: expected counts from 2 to {}, such as 8,16,64",
                                 in_quotes(text), kMostPredictedRanks));
  }
  return {counts.begin(), counts.end()};
}

/// Runs `work`, and starts the message of an InputError with `subject`.
auto about(const std::string& subject, const auto& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(subject + ": " + error.what());
  }
}

StoredResult read_run(const std::string& path) {
  ResultSet set = read_input(path, {});
  if (set.results.size() != 1) {
    throw InputError(
        fmt::format("{}: holds {} results; name one run's folder", path, set.results.size()));
  }
  return std::move(set.results.front());
}

StoredResult read_link(const std::string& path) {
  std::vector<StoredResult> tables = read_input(path, {}).results;
  std::erase_if(tables, [](const StoredResult& each) { return !each.result.collectives; });
  if (tables.size() > 1) {
    std::erase_if(tables, [](const StoredResult& each) {
      return each.result.collectives.value().operation != "all_reduce";
    });
  }
  if (tables.size() != 1) {
    throw InputError(fmt::format(
        "--link {}: holds {} all-reduce tables; name one result of `ddpbench allreduce` or of "
        "`ddpbench import`, or a log of one all_reduce_perf run",
        path, tables.size()));
  }
  return std::move(tables.front());
}

std::vector<StepRow> readable_steps(const StoredResult& run) {
  std::vector<StepRow> steps;
  if (!run.steps_file) return steps;
  try {
    read_steps(*run.steps_file, [&](const StepRow& row) {
      if (steps.size() < kMostStepRows) steps.push_back(row);
    });
  } catch (const InputError& error) {
    log::warn(fmt::format("{}; predicting without that file", error.what()));
    steps.clear();
  }
  return steps;
}

std::string render_prediction(const Result& result, Format format) {
  if (format == Format::json) return to_json_text(result);
  if (format == Format::csv) return prediction_csv(result);
  const Document document = probe_document(result, format == Format::html);
  if (format == Format::html) return to_html(document);
  return format == Format::markdown ? to_markdown(document) : to_plain_text(document);
}

int predict_from(const PredictRequest& request) {
  const Format format = format_of(request.output);
  const std::vector<int> counts = parse_rank_counts(request.ranks);
  const bool given = request.latency_us && request.gb_per_s;
  if (request.link ? request.latency_us || request.gb_per_s : !given) {
    throw InputError("predict needs either --link, or --latency-us and --bandwidth-gb-per-s");
  }
  std::vector<Input> read = {{request.run, {.results = {read_run(request.run)}}}};
  if (request.link) read.push_back({*request.link, {.results = {read_link(*request.link)}}});
  if (request.anonymous) anonymize(read);
  const StoredResult& run = read[0].set.results[0];
  const std::vector<StepRow> steps = readable_steps(run);
  std::vector<const StoredResult*> inputs = {&run};
  PredictedLink link{LinkModel(request.latency_us.value_or(0), request.gb_per_s.value_or(0))};
  if (request.link) {
    inputs.push_back(read[1].set.results.data());
    link.measured = &inputs.back()->result;
    link.model = about("--link " + *request.link,
                       [&] { return LinkModel(link.measured->collectives.value()); });
  }
  const Result result =
      about(request.run, [&] { return predict(run.result, steps, link, counts); });
  write_output(request.output.file, inputs, render_prediction(result, format));
  return kExitDone;
}

}  // namespace

Command add_predict_command(CLI::App& app) {
  auto request = std::make_shared<PredictRequest>();
  CLI::App* parser =
      app.add_subcommand("predict", "Estimate the rate on more GPUs, or over another link");
  parser->add_option("RESULT", request->run, "One result of `run`")->required()->type_name("");
  parser->add_option("--link", request->link, "A result of `allreduce`, or a log of nccl-tests")
      ->type_name("RESULT");
  add_number_flag(*parser, "--latency-us", request->latency_us, 0, 1e7,
                  "Instead of --link: the one-way latency from rank to rank");
  add_number_flag(*parser, "--bandwidth-gb-per-s", request->gb_per_s, 1e-4, 1e5,
                  "With --latency-us: each rank's bandwidth in one direction, in gigabytes (100 "
                  "Gbit/s is 12.5)");
  parser->add_option("--ranks", request->ranks, "Rank counts (default: 2,4,8 and so on to 1024)")
      ->type_name("N,N,...");
  add_output_flags(*parser, request->output);
  add_anonymize_flag(*parser, request->anonymous);
  return {parser, [request] { return predict_from(*request); }};
}

}  // namespace ddpbench
