#include <fmt/core.h>

#include <algorithm>

#include "report/document/plots.hpp"
#include "report/document/wording.hpp"
#include "report/probes/probe_parts.hpp"
#include "results/schema/caveats.hpp"
#include "support/csv.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr double kGoodEfficiency = 0.9;

std::string on_ranks(const PredictedStep& step) {
  return counted(static_cast<std::size_t>(step.ranks), "rank");
}

std::string largest_cost(const Prediction& prediction, const PredictedStep& step) {
  if (prediction.data_wait_ms && step.step_ms <= prediction.measured_step_ms) {
    return fmt::format("the loader, for which the measured run waited {} a step",
                       quantity(prediction.data_wait_ms, "ms"));
  }
  const auto [ms, name] =
      std::max({std::pair<double, std::string>{step.allreduce_exposed_ms, "exposed all-reduce"},
                {step.sync_bn_ms.value_or(0), "SyncBatchNorm"},
                {step.broadcast_ms, "the buffer broadcast"},
                {step.peer_wait_ms.value_or(0), "waiting for the slowest rank"}});
  return fmt::format("{}, {} a step", name, quantity(ms, "ms"));
}

Chart step_chart(const Prediction& prediction) {
  RowPlot plot{
      .axis_title = "predicted step (ms)",
      .legend = {{"own work", series_colour(0)}, {"communication and waiting", series_colour(1)}}};
  for (const PredictedStep& step : prediction.rows) {
    const double added = step.step_ms - prediction.own_work_ms;
    plot.rows.push_back({.label = on_ranks(step),
                         .marks = {{prediction.own_work_ms, series_colour(0),
                                    quantity(prediction.own_work_ms, "ms")},
                                   {added, series_colour(1), quantity(added, "ms")}},
                         .note = span_of(step.step_ms_range) + " ms",
                         .whiskers = step.step_ms_range});
  }
  return {"Predicted, not measured. Whiskers span the favourable and the adverse case.",
          draw(plot)};
}

}  // namespace

std::vector<std::string> prediction_conclusions(const Prediction& prediction) {
  if (prediction.rows.empty()) return {};
  const auto poor =
      std::find_if(prediction.rows.begin(), prediction.rows.end(),
                   [](const auto& step) { return step.efficiency < kGoodEfficiency; });
  const PredictedStep& step = poor == prediction.rows.end() ? prediction.rows.back() : *poor;
  return {fmt::format("Predicted: {} would train about {} {}/s ({}), at {} efficiency.",
                      on_ranks(step), roughly(step.samples_per_s), prediction.unit_name(),
                      span_of(step.samples_per_s_range), percent(step.efficiency)),
          poor == prediction.rows.end()
              ? "The largest cost there is " + largest_cost(prediction, step) + "."
              : fmt::format("That is the first count below {} efficiency. Its largest cost is {}.",
                            percent(kGoodEfficiency), largest_cost(prediction, step))};
}

ProbeSection prediction_section(const Prediction& prediction) {
  Facts facts;
  facts.add("Measured",
            fmt::format("{} a step on {}, of which {} is a rank's own work",
                        quantity(prediction.measured_step_ms, "ms"),
                        counted(static_cast<std::size_t>(prediction.measured_ranks), "rank"),
                        quantity(prediction.own_work_ms, "ms")));
  facts.add("Link",
            fmt::format("{} a hop and {:.3g} GB/s; {}", quantity(prediction.latency_us, "us"),
                        prediction.bandwidth_gb_per_s, prediction.link));
  Table table{{{"ranks"},
               {"predicted " + prediction.unit_name() + "/s"},
               {"range"},
               {"efficiency"},
               {"step (ms)"},
               {"all-reduce (ms)"},
               {"exposed (ms)"},
               {"SyncBN (ms)"},
               {"broadcast (ms)"},
               {"peer wait (ms)"}}};
  for (const PredictedStep& step : prediction.rows) {
    table.add({whole(std::int64_t{step.ranks}), number(step.samples_per_s),
               span_of(step.samples_per_s_range), percent(step.efficiency), number(step.step_ms),
               number(step.allreduce_total_ms), number(step.allreduce_exposed_ms),
               number(step.sync_bn_ms), number(step.broadcast_ms), number(step.peer_wait_ms)});
  }
  return {"Predicted scaling",
          {facts, step_chart(prediction), table, Paragraph{"The prediction assumes:"},
           Sentences{prediction.assumptions}}};
}

std::string prediction_csv(const Result& result) {
  std::string csv =
      csv_row({"source", "caveats", "world_size", "images_per_s", "images_per_s_low",
               "images_per_s_high", "efficiency", "step_ms", "step_ms_low", "step_ms_high",
               "allreduce_total_ms", "allreduce_exposed_ms", "sync_bn_ms", "broadcast_ms",
               "peer_wait_ms", "samples_per_s", "samples_per_s_low", "samples_per_s_high", "unit"});
  std::vector<std::string> caveats = result.caveats;
  std::erase_if(caveats, [](const std::string& name) { return explain_caveat(name).empty(); });
  const std::string unit = result.prediction.value().unit_name();
  const auto of_images = [&](double rate) {
    return unit == "images" ? Figure(rate) : std::nullopt;
  };
  for (const PredictedStep& step : result.prediction.value().rows) {
    const auto [low, high] = step.samples_per_s_range;
    std::vector<std::string> cells = {"predicted", join(caveats, " "), std::to_string(step.ranks)};
    for (const Figure& value : std::initializer_list<Figure>{
             of_images(step.samples_per_s), of_images(low), of_images(high), step.efficiency,
             step.step_ms, step.step_ms_range[0], step.step_ms_range[1], step.allreduce_total_ms,
             step.allreduce_exposed_ms, step.sync_bn_ms, step.broadcast_ms, step.peer_wait_ms,
             step.samples_per_s, low, high}) {
      cells.push_back(value ? fmt::format("{:.4f}", *value) : "");
    }
    cells.push_back(csv_text(unit));
    csv += csv_row(cells);
  }
  return csv;
}

}  // namespace ddpbench
