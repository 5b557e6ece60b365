#include "importers/logs/mlperf.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "importers/logs/log_lines.hpp"
#include "importers/logs/scanner.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

constexpr std::string_view kEventMarker = ":::MLLOG ";
constexpr std::size_t kLongestEvent = 8192;
/// BERT and others count samples under the name `epoch_num`.
constexpr double kMostEpochs = 10000;

Figure figure_in(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_number()) return std::nullopt;
  const double value = found->get<double>();
  return value >= 0 && value < 1e15 ? Figure(value) : std::nullopt;
}

std::string text_in(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>().substr(0, 100)
                                                     : "";
}

}  // namespace

struct MlperfReader::Event {
  std::string key;
  double time_s = 0;
  Figure value;
  std::string text;  ///< The value, or a run's status.
  Figure samples;
  Figure step;
  Figure epoch;
  Figure throughput;
};

void MlperfReader::Intervals::start(const Event& event, double evaluation_s) {
  if (started_s) return;  // Another rank has said so.
  started_s = event.time_s;
  evaluation_before_s = evaluation_s;
  samples_before = event.samples ? event.samples : event.epoch;
  steps_before = event.step;
}

void MlperfReader::Intervals::stop(const Event& event, double evaluation_s) {
  if (!started_s) return;
  ++count;
  seconds +=
      event.time_s - *std::exchange(started_s, std::nullopt) - (evaluation_s - evaluation_before_s);
  const Figure counted = event.samples               ? event.samples
                         : event.epoch > kMostEpochs ? event.epoch
                                                     : std::nullopt;
  if (counted && samples_before) samples += *counted - *samples_before;
  if (event.step && steps_before) steps += *event.step - *steps_before;
}

bool MlperfReader::read(std::string_view line) {
  const std::size_t at = line.find(kEventMarker);
  if (at == std::string_view::npos) return false;
  if (runs_.empty()) runs_.emplace_back();
  const auto json =
      nlohmann::json::parse(line.substr(at + kEventMarker.size(), kLongestEvent), nullptr, false);
  const Figure time_ms = figure_in(json, "time_ms");
  if (!time_ms) {
    ++runs_.back().unread;
    return true;
  }
  Event event{text_in(json, "key"), *time_ms / 1000, figure_in(json, "value"),
              text_in(json, "value")};
  if (const auto value = json.find("value"); value != json.end())
    event.throughput = figure_in(*value, "throughput");
  if (const auto more = json.find("metadata"); more != json.end()) {
    event.samples = figure_in(*more, "samples_count");
    event.step = figure_in(*more, "step");
    event.epoch = figure_in(*more, "epoch_num");
    if (event.key == "run_stop") event.text = text_in(*more, "status");
  }
  take(event);
  return true;
}

void MlperfReader::take(const Event& event) {
  const std::string& key = event.key;
  const bool opens_run = key == "init_start" || key == "submission_benchmark" || key == "run_start";
  const Run& last = runs_.back();
  const bool under_way = last.stopped_s || last.epochs.count + last.blocks.count > 0;
  if (opens_run && under_way && runs_.size() <= kMostRuns) runs_.emplace_back();
  Run& run = runs_.back();
  if (key == "submission_benchmark") run.benchmark = event.text;
  if (key == "global_batch_size" && event.value >= 1.0) run.global_batch = event.value;
  if (key == "train_samples") run.train_samples = event.value;
  if (key == "eval_accuracy") run.last_epoch = event.epoch;
  if (key == "run_start" && !run.started_s) run.started_s = event.time_s;
  if (key == "run_stop" && !run.stopped_s) {
    run.stopped_s = event.time_s;
    run.succeeded = event.text == "success";
  }
  if (event.throughput > 0.0) {
    ++run.own_rates;
    run.own_seconds_per_sample += 1 / *event.throughput;
  }
  if (key == "eval_start") run.evaluations.start(event, 0);
  if (key == "eval_stop") run.evaluations.stop(event, 0);
  if (key == "epoch_start") run.epochs.start(event, run.evaluations.seconds);
  if (key == "epoch_stop") run.epochs.stop(event, run.evaluations.seconds);
  if (key == "block_start") run.blocks.start(event, run.evaluations.seconds);
  if (key == "block_stop") run.blocks.stop(event, run.evaluations.seconds);
}

Result MlperfReader::result_of(const Run& run, const ImportOptions& options) {
  Result result{.status = Status::complete, .source = Source::imported};
  ImportedLog& log = result.imported.emplace(ImportedLog{.format = "mlperf"});
  if (!run.benchmark.empty()) result.config["workload"] = run.benchmark;
  if (run.unread > 0) log.unread_lines = run.unread;
  if (run.succeeded && run.started_s)
    log.time_to_target_s = run.stopped_s.value_or(0) - *run.started_s;
  if (!run.succeeded)
    result.warnings.emplace_back("The log does not show that the run reached its target.");

  const double batch =
      run.global_batch.value_or(static_cast<double>(options.global_batch.value_or(0)));
  const double block_samples =
      run.blocks.samples > 0 ? run.blocks.samples : run.blocks.steps * batch;
  // DLRM stops within its one epoch.
  const bool partial = run.epochs.count == 1 && run.last_epoch > 0.0 && run.last_epoch < 1.0;
  const double epochs = partial ? run.last_epoch.value_or(1) : run.epochs.count;
  const double epoch_samples =
      run.epochs.samples > 0 ? run.epochs.samples : epochs * run.train_samples.value_or(0);
  const double samples = block_samples > 0 ? block_samples : epoch_samples;
  const double seconds = block_samples > 0 ? run.blocks.seconds : run.epochs.seconds;
  if (samples < 1 || samples > 1e17 || seconds < 0.001) return result;
  const double rate = samples / seconds;
  const double own_rate = run.own_rates > 0 ? run.own_rates / run.own_seconds_per_sample : rate;
  if (rate < own_rate / 2 || rate > 2 * own_rate) {
    result.warnings.push_back(
        fmt::format("The rate is unknown: the log's sample counts give {:.4g} samples/s, but it "
                    "states about {:.4g}.",
                    rate, own_rate));
    return result;
  }
  log.fields = {
      {"clock", block_samples > 0 ? "block_start to block_stop" : "epoch_start to epoch_stop"}};
  if (block_samples <= 0) log.epochs = run.epochs.count;
  Summary& summary = result.summary.emplace(
      Summary{.world_size = options.world_size, .unit = "samples", .samples_per_s = rate});
  if (batch >= 1) {
    summary.global_batch = std::llround(batch);
    summary.steps = std::llround(samples / batch);
    summary.step_ms.mean = 1000 * batch / rate;
  }
  add_caveat(result, "no_data_time");
  return result;
}

std::vector<Result> MlperfReader::results(const ImportOptions& options) const {
  std::vector<Result> results;
  for (const Run& run : runs_) {
    Result result = result_of(run, options);
    if (result.summary || result.imported.value().time_to_target_s)
      results.push_back(std::move(result));
  }
  return results;
}

}  // namespace ddpbench
