#include "report/run/diagnosis_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/diagnose/candidates.hpp"
#include "analysis/diagnose/experiments.hpp"
#include "analysis/diagnose/fewest_workers.hpp"
#include "analysis/findings/cause.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/document/plots.hpp"
#include "report/document/wording.hpp"
#include "report/run/engine_text.hpp"
#include "report/run/finding_blocks.hpp"
#include "report/run/units.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

struct StageLook {
  std::string title;
  std::string_view colour;
};

/// The colours are those of the ledger's parts.
StageLook look_of(const WaterfallStage& stage) {
  static const std::map<std::string, StageLook> looks = {
      {"compute", {"one device by itself", "#0072b2"}},
      {"rest", {"not split further", "#777777"}},
      {"other_ranks", {"+ the other ranks beside it", "#e69f00"}},
      {"allreduce", {"+ waiting for the all-reduce", "#009e73"}},
      {"overlap", {"+ compute slowed by the overlap", "#56b4e9"}},
      {"sync_bn", {"+ SyncBatchNorm", "#cc79a7"}},
      {"data", {"+ loading the data", "#d55e00"}}};
  const auto found = looks.find(stage.name);
  return found == looks.end() ? StageLook{stage.name, "#777777"} : found->second;
}

bool within_noise(const WaterfallStage& stage) {
  return std::abs(stage.added_ms) <= stage.noise_ms;
}

Chart waterfall_chart(const Result& result) {
  const std::vector<WaterfallStage>& stages = result.diagnosis.value().waterfall;
  if (stages.empty()) return {};
  RowPlot plot{.axis_title = "ms per step"};
  for (const WaterfallStage& stage : stages) {
    const StageLook look = look_of(stage);
    const std::string added = quantity(stage.added_ms, "ms");
    const std::string rate = quantity(stage.samples_per_s, rate_unit(result));
    const std::string tooltip = fmt::format("{}: {}, giving {}", look.title, added, rate);
    plot.rows.push_back(
        {.label = look.title,
         .marks = {{std::abs(stage.added_ms),
                    within_noise(stage) || stage.added_ms < 0 ? "#c5cbd3" : look.colour, tooltip}},
         .note = added + (within_noise(stage) ? " (within noise)" : ", " + rate),
         .start = std::min(stage.step_ms, stage.step_ms - stage.added_ms)});
  }
  const WaterfallStage& whole_step = stages.back();
  const std::string total = fmt::format("{}, {}", quantity(whole_step.step_ms, "ms"),
                                        quantity(whole_step.samples_per_s, rate_unit(result)));
  plot.rows.push_back({.label = "= the step as configured",
                       .marks = {{whole_step.step_ms, Svg::kInk, total}},
                       .note = total});
  return {"From one device's own step to the step that was observed", draw(plot)};
}

Table waterfall_table(const Result& result) {
  const std::vector<WaterfallStage>& stages = result.diagnosis.value().waterfall;
  Table table{{text_column("stage"),
               {"adds (ms)"},
               {"noise (ms)"},
               {"step (ms)"},
               {rate_unit(result)},
               {"ledger (ms)"},
               text_column("the ledger")}};
  for (const WaterfallStage& stage : stages) {
    const char* verdict = stage.agrees == true ? "agrees" : "disagrees";
    table.add({look_of(stage).title, fixed(stage.added_ms, 1), fixed(stage.noise_ms, 1),
               fixed(stage.step_ms, 1), number(stage.samples_per_s), fixed(stage.ledger_ms, 1),
               stage.agrees ? verdict : kUnknown});
  }
  return table;
}

std::string spaced(std::string name) {
  std::replace(name.begin(), name.end(), '_', ' ');
  return name;
}

/// Empty unless the ceiling was measured.
std::string describe_ceiling(const Result& result) {
  if (!has_ceiling(result)) return "";
  const Diagnosis diagnosis = result.diagnosis.value_or(Diagnosis{});
  const Figure baseline = rate_of(diagnosis, kBaseline);
  for (const Experiment& ceiling : diagnosis.experiments) {
    if (ceiling.name != kCeiling || !ceiling.samples_per_s || !baseline) continue;
    return fmt::format(
        "The ceiling is {}, or {} the {} as configured. That is the tuned engine in {} with "
        "no loader, at the same batch and ranks.",
        quantity(ceiling.samples_per_s, rate_unit(result)),
        times(*ceiling.samples_per_s / *baseline), number(baseline),
        ceiling.changes.contains("precision") ? to_text(ceiling.changes.at("precision"))
                                              : result.precision_effective.value_or(kUnknown));
  }
  return "";
}

std::string describe_best(const Result& result) {
  const Diagnosis& diagnosis = result.diagnosis.value();
  for (const Remedy& remedy : diagnosis.remedies) {
    if (remedy.experiment != diagnosis.best) continue;
    return fmt::format("The best configuration measured{} has {}: {} against {}, or {}.{}{}",
                       result.watched ? "" : fmt::format(", in {},", kBestConfigFile), remedy.flags,
                       quantity(rate_of(diagnosis, remedy.experiment), rate_unit(result)),
                       number(rate_of(diagnosis, kBaseline)), times(remedy.speedup),
                       remedy.speedup < diagnosis.remedies.front().speedup
                           ? " Those with more workers were no faster, within the noise."
                           : "",
                       remedy.changes_arithmetic ? " It changes the training's arithmetic." : "");
  }
  return diagnosis.remedies.empty() ? "No remedy was tried."
                                    : "No remedy that was tried gained more than noise.";
}

/// A result that does not say has only the caveats of its baseline.
bool is_host_bound(const Remedy& remedy, const Result& result) {
  return remedy.speedup && remedy.host_bound.value_or(has_caveat(result, "host_bound"));
}

}  // namespace

std::vector<std::string> diagnosis_conclusions(const Result& result) {
  if (!result.diagnosis || result.findings.empty()) return {};
  std::vector<std::string> lines = {finding_in_sentences(result.findings.front(), result)};
  for (const Finding& finding : std::span(result.findings).subspan(1)) {
    if (has_cause(finding, kInterruptionsCause))
      lines.push_back(finding_in_sentences(finding, result));
  }
  lines.push_back(describe_best(result));
  if (const std::string ceiling = describe_ceiling(result); !ceiling.empty()) {
    lines.push_back(ceiling + " You cannot turn this on in PyTorch.");
  }
  return lines;
}

Blocks waterfall_blocks(const Result& result) {
  const Diagnosis& diagnosis = result.diagnosis.value();
  return {
      Paragraph{diagnosis.waterfall.empty()
                    ? ""
                    : "Each stage is the difference between two experiments. Its rate is that of "
                      "all ranks at that step time. The ledger is that of the run as configured."},
      waterfall_chart(result), waterfall_table(result), Sentences{diagnosis.notes, Tone::warning}};
}

Blocks ceiling_blocks(const Result& result) {
  const std::string ceiling = describe_ceiling(result);
  if (ceiling.empty()) return {};
  return {Sentences{{ceiling, kTunedNote}}};
}

Blocks remedy_blocks(const Result& result) {
  const Diagnosis& diagnosis = result.diagnosis.value();
  Table table{{text_column(result.watched ? "change" : "flags"),
               {rate_unit(result)},
               {"speedup"},
               {"noise"},
               text_column("verdict"),
               text_column("arithmetic")}};
  Facts pytorch;
  bool any_host_bound = false;
  for (const Remedy& remedy : diagnosis.remedies) {
    const bool host_bound = is_host_bound(remedy, result);
    any_host_bound |= host_bound;
    table.add({remedy.flags, number(rate_of(diagnosis, remedy.experiment)), times(remedy.speedup),
               percent(remedy.noise) + (host_bound ? " or more" : ""), spaced(remedy.verdict),
               remedy.changes_arithmetic ? "CHANGES" : "same"},
              remedy.experiment == diagnosis.best);
  }
  for (const Remedy& remedy : changes_to_make(diagnosis)) {
    pytorch.add(remedy.cause || result.watched ? remedy.flags : kBestConfigFile, remedy.pytorch);
  }
  const char* how = result.watched ? "The lines to change:" : "The same changes in a PyTorch job:";
  return {
      Paragraph{"Each was measured against the configuration as given. One that changes the "
                "arithmetic may change the accuracy too."},
      Paragraph{any_host_bound ? "Where the noise says \"or more\", the GPU waited for the CPU in "
                                 "one of the two runs. If other jobs share this machine, that "
                                 "speedup can change from run to run by more than the figure shown."
                               : ""},
      Paragraph{is_tuned(result)
                    ? "These are gains of the tuned engine, in which mixed precision also "
                      "switches on any fused layers. A PyTorch job would gain other amounts."
                    : ""},
      table,
      Paragraph{pytorch.items.empty() ? "" : how},
      pytorch};
}

Blocks experiment_blocks(const Result& result) {
  const Diagnosis& diagnosis = result.diagnosis.value();
  Table table{{text_column("experiment"),
               text_column("changes"),
               {"step (ms)"},
               {rate_unit(result)},
               {"95% interval"},
               {"took (s)"},
               text_column("problem")}};
  for (const Experiment& each : diagnosis.experiments) {
    const bool alone = each.name == kWithoutAllReduce;
    const bool graph_only = each.name == kCeiling && !has_ceiling(result);
    table.add({graph_only ? "cuda_graph" : each.name,
               (result.watched ? as_job_settings : as_flags)(each.changes) +
                   (alone ? " (and no collectives)" : ""),
               number(each.step_ms), number(each.samples_per_s), span_of(each.samples_per_s_ci95),
               fixed(each.seconds, 1), each.error.value_or("")});
  }
  Sentences skipped;
  for (const SkippedExperiment& each : diagnosis.skipped) {
    skipped.items.push_back(fmt::format("Skipped {}: {}.", each.name, each.reason));
  }
  return {Paragraph{fmt::format("These took {:.0f} s of a budget of {:.0f} s.", diagnosis.seconds,
                                diagnosis.budget_s)},
          table, skipped};
}

}  // namespace ddpbench
