#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analysis/compare/efficiency.hpp"
#include "analysis/compare/median_run.hpp"
#include "analysis/diagnose/candidates.hpp"
#include "analysis/diagnose/experiments.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/document/wording.hpp"
#include "report/export/formats.hpp"
#include "results/io/workload_migration.hpp"
#include "results/schema/epochs.hpp"
#include "support/csv.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// Cells by column name, ready to write.
using Record = std::map<std::string, std::string>;

std::vector<std::string> columns_of(const Report& report) {
  std::vector<std::string> columns = {"machine",
                                      "case",
                                      "status",
                                      "source",
                                      "caveats",
                                      "precision_effective",
                                      "gpu",
                                      "workload",
                                      "engine",
                                      "precision",
                                      "channels_last",
                                      "sync_bn",
                                      "data",
                                      "world_size",
                                      "batch_size",
                                      "global_batch",
                                      "repeats",
                                      "images_per_s",
                                      "images_per_s_low",
                                      "images_per_s_high",
                                      "ci_basis",
                                      "step_ms"};
  for (const auto part : kPartNames) columns.push_back(fmt::format("{}_ms", part));
  columns.insert(columns.end(),
                 {"lost_share", "reachable_images_per_s", "share_of_peak", "images_per_joule",
                  "cost_per_epoch", "message_bytes", "bus_gb_per_s", "reason"});
  const bool diagnosed =
      std::any_of(report.stored.begin(), report.stored.end(),
                  [](const auto& entry) { return entry.first->diagnosis.has_value(); });
  if (diagnosed) {
    for (const char* stage :
         {"compute", "rest", "other_ranks", "allreduce", "overlap", "sync_bn", "data"}) {
      columns.push_back(fmt::format("waterfall_{}_ms", stage));
    }
    columns.insert(columns.end(), {"finding", "finding_ranks", "finding_ms", "best_flags",
                                   "best_speedup", "best_changes_arithmetic"});
  }
  if (!report.comparisons.empty()) {
    columns.insert(columns.end(),
                   {"baseline", "ratio", "ratio_low", "ratio_high", "verdict", "differences"});
  }
  // Last, so that the older columns keep their places.
  columns.insert(columns.end(), {"tuned_parts", "decoder", "decoded_by_hardware", "decoded_by_cuda",
                                 "decoded_by_cpu"});
  if (diagnosed) columns.emplace_back("ceiling_images_per_s");
  if (std::any_of(report.stored.begin(), report.stored.end(),
                  [](const auto& entry) { return entry.first->epochs != nullptr; })) {
    columns.insert(columns.end(),
                   {"validated_images", "top1_percent", "top5_percent", "target_with_startup_s",
                    "target_without_startup_s", "target_training_s"});
  }
  columns.insert(columns.end(), {"unit", "samples_per_s", "samples_per_s_low", "samples_per_s_high",
                                 "tokens_per_s", "reachable_samples_per_s", "samples_per_joule"});
  if (diagnosed) columns.emplace_back("ceiling_samples_per_s");
  return columns;
}

std::string figure(const Figure& value) {
  return value && std::isfinite(*value) ? fmt::format("{:.7g}", *value) : "";
}

template <class Integer>
std::string integer(const std::optional<Integer>& value) {
  return value ? std::to_string(*value) : "";
}

void put_interval(Record& record, const std::string& name,
                  const std::optional<Interval>& interval) {
  if (!interval) return;
  record[name + "_low"] = figure((*interval)[0]);
  record[name + "_high"] = figure((*interval)[1]);
}

Record identify(const Side& side, const Case& group, const Result& run) {
  const Summary summary = run.summary.value_or(Summary{});
  Record record = {{"machine", csv_text(side.name)},
                   {"case", csv_text(group.stored_name)},
                   {"status", csv_text(name_of(run.status))},
                   {"source", csv_text(name_of(run.source))},
                   {"caveats", csv_text(join(run.caveats, " "))},
                   {"precision_effective", csv_text(run.precision_effective.value_or(""))},
                   {"gpu", csv_text(gpu_of(run).value_or(""))},
                   {"reason", csv_text(run.error.value_or(""))}};
  for (const auto& [key, value] : only(group.configuration, kHeadlineKeys))
    record[key] = csv_text(to_text(value));
  if (run.tuned_parts) record["tuned_parts"] = csv_text(join(*run.tuned_parts, " "));
  if (group.kind_of_data() != "synthetic" && !traits_of(run).own_data) {
    record["decoder"] = csv_text(setting_of(run, "decoder"));
  }
  if (run.summary) record["unit"] = csv_text(summary.unit_name());
  if (summary.world_size) record["world_size"] = integer(summary.world_size);
  if (summary.batch_size) record["batch_size"] = integer(summary.batch_size);
  if (summary.global_batch) record["global_batch"] = integer(summary.global_batch);
  return record;
}

void put_findings(Record& record, const Result& run) {
  if (const std::vector<Finding> findings = findings_of(run); !findings.empty()) {
    std::vector<std::string> ranks;
    for (const int rank : findings.front().ranks) ranks.push_back(std::to_string(rank));
    record["finding"] = csv_text(findings.front().cause);
    record["finding_ranks"] = join(ranks, " ");
    record["finding_ms"] = figure(findings.front().cost_ms);
  }
  const Diagnosis diagnosis = run.diagnosis.value_or(Diagnosis{});
  for (const WaterfallStage& stage : diagnosis.waterfall) {
    record[fmt::format("waterfall_{}_ms", stage.name)] = figure(stage.added_ms);
  }
  record["ceiling_samples_per_s"] = figure(ceiling_rate(run));
  for (const Remedy& remedy : diagnosis.remedies) {
    if (remedy.experiment != diagnosis.best) continue;
    record["best_flags"] = csv_text(remedy.flags);
    record["best_speedup"] = figure(remedy.speedup);
    record["best_changes_arithmetic"] = remedy.changes_arithmetic ? "true" : "false";
  }
}

void put_accuracy(Record& record, const Result& run) {
  if (!run.epochs || run.epochs->rows.empty()) return;
  const EpochRow& last = run.epochs->rows.back();
  const TimeToAccuracy target = run.epochs->target.value_or(TimeToAccuracy{});
  record["validated_images"] = integer(last.validated_images);
  record["top1_percent"] = figure(last.top1_percent);
  record["top5_percent"] = figure(last.top5_percent);
  record["target_with_startup_s"] = figure(target.with_startup_s);
  record["target_without_startup_s"] = figure(target.without_startup_s);
  record["target_training_s"] = figure(target.training_s);
}

/// The columns with "images" in their name repeat those with "samples", for images only.
void put_image_columns(Record& record) {
  for (const char* name : {"{}_per_s", "{}_per_s_low", "{}_per_s_high", "reachable_{}_per_s",
                           "ceiling_{}_per_s", "{}_per_joule"}) {
    record[fmt::format(fmt::runtime(name), "images")] =
        record[fmt::format(fmt::runtime(name), "samples")];
  }
}

void put_figures(Record& record, const Side& side, const Case& group) {
  record["caveats"] = csv_text(join(group.caveats(), " "));
  record["repeats"] = std::to_string(group.runs.size());
  record["tokens_per_s"] = figure(group.tokens_per_s);
  record["samples_per_s"] = figure(group.samples_per_s);
  put_interval(record, "samples_per_s", group.samples_per_s_ci95);
  record["ci_basis"] = csv_text(group.ci_basis.value_or(""));
  record["step_ms"] = figure(group.step_ms);
  for (std::size_t i = 0; i < kPartCount; ++i) {
    record[fmt::format("{}_ms", kPartNames[i])] = figure(group.ledger_ms.ms[i]);
  }
  if (const auto stalls = stalls_of(group)) {
    record["lost_share"] = figure(stalls->lost_share);
    record["reachable_samples_per_s"] = figure(stalls->reachable_samples_per_s);
  }
  if (const auto images = decoded_images(group.runs)) {
    record["decoded_by_hardware"] = std::to_string(images->hardware);
    record["decoded_by_cuda"] = std::to_string(images->cuda);
    record["decoded_by_cpu"] = std::to_string(images->cpu);
  }
  put_findings(record, *median_run(group));
  put_accuracy(record, group.first());
  const Efficiency efficiency = efficiency_of(group);
  record["share_of_peak"] = figure(efficiency.share_of_peak);
  record["samples_per_joule"] = figure(efficiency.samples_per_joule);
  if (group.unit() == "images") put_image_columns(record);
  record["cost_per_epoch"] = figure(cost_per_epoch(group, side.price_per_hour));
  record["bus_gb_per_s"] = figure(group.first().allreduce.value_or(AllReduce{}).bus_gb_per_s);
}

/// The comparison's columns, for each case outside the baseline.
std::map<const Case*, Record> ratio_records(const Report& report) {
  std::map<const Case*, Record> records;
  for (const Comparison& comparison : report.comparisons) {
    const Record none = {{"baseline", csv_text(comparison.baseline->name)},
                         {"verdict", "not compared"}};
    for (const Case* group : comparison.only_in_other) records[group] = none;
    for (const Pair& pair : comparison.pairs) {
      Record& record = records[pair.other] = none;
      std::vector<std::string> differences;
      differences.reserve(pair.differences.size());
      for (const Difference& each : pair.differences) {
        differences.push_back(
            fmt::format("{}: {} against {}", each.what, each.other, each.baseline));
      }
      record["differences"] = csv_text(join(differences, "; "));
      const auto ratio = pair.main_ratio();
      if (!ratio) continue;
      // Of a log with several runs, the last one is the baseline here.
      if (const Result& run = pair.baseline->first(); run.imported && run.imported->run) {
        record["baseline"] = csv_text(run.label);
      }
      record["ratio"] = figure(ratio->value);
      put_interval(record, "ratio", ratio->ci95);
      record["verdict"] = name_of(ratio->verdict);
    }
  }
  return records;
}

Figure ratio_at_size(const Report& report, const Case& group, std::int64_t bytes) {
  Figure ratio;
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      if (pair.other != &group || !pair.probe) continue;
      const auto row = std::ranges::find(pair.probe->rows, bytes, &ProbeRatio::at);
      if (row != pair.probe->rows.end()) ratio = row->ratio;
    }
  }
  return ratio;
}

}  // namespace

std::string to_csv(const Report& report) {
  const std::vector<std::string> columns = columns_of(report);
  std::string csv = csv_row(columns);
  const auto write = [&](Record record) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const std::string& column : columns) cells.push_back(record[column]);
    csv += csv_row(cells);
  };
  auto ratios = ratio_records(report);
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      if (!group.runs.empty()) {
        Record record = identify(side, group, group.first());
        put_figures(record, side, group);
        record.merge(ratios[&group]);
        const auto sizes = group.first().collectives.value_or(CollectiveSweep{}).rows;
        if (sizes.empty()) write(record);
        for (const CollectiveRow& row : sizes) {
          record["message_bytes"] = std::to_string(row.bytes);
          record["bus_gb_per_s"] = figure(row.bus_gb_per_s);
          record["ratio"] = figure(ratio_at_size(report, group, row.bytes));
          write(record);
        }
      }
      for (const Result* run : group.unfinished) write(identify(side, group, *run));
    }
    for (const SkippedCase& skipped : side.skipped) {
      write({{"machine", csv_text(side.name)},
             {"case", csv_text(skipped.case_name)},
             {"status", "skipped"},
             {"reason", csv_text(skipped.reason)}});
    }
  }
  return csv;
}

}  // namespace ddpbench
