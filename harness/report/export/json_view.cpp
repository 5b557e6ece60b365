#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/compare/effects.hpp"
#include "analysis/compare/efficiency.hpp"
#include "analysis/compare/median_run.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/profile/profiles.hpp"
#include "report/compare/conclusion.hpp"
#include "report/compare/decision.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/export/formats.hpp"
#include "results/io/json.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReportVersion = 1;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Items, class Convert>
Json list_of(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json json_of(const Setting& setting) {
  return std::visit(
      []<class Value>(const Value& value) {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return Json();
        } else {
          return Json(value);
        }
      },
      setting);
}

Json json_of(const Settings& settings) {
  Json object = Json::object();
  for (const auto& [key, value] : settings) object[key] = json_of(value);
  return object;
}

Json json_of(const Ledger& ledger) {
  Json object;
  for (std::size_t i = 0; i < kPartCount; ++i)
    object[std::string(kPartNames[i])] = or_null(ledger.ms[i]);
  return object;
}

Json json_of(const Ratio& ratio) {
  return {
      {"value", ratio.value}, {"ci95", or_null(ratio.ci95)}, {"verdict", name_of(ratio.verdict)}};
}

/// A field with "images" in its name is null for other samples.
Json if_images(const Case& group, const Json& value) {
  return group.unit() == "images" ? value : Json();
}

Json gap_json(const Pair& pair) {
  if (!pair.gap) return nullptr;
  const Gap& gap = *pair.gap;
  return {{"per", gap.per_1000_samples ? "1000_" + pair.other->unit() : "step"},
          {"total_ms", gap.total_ms},
          {"parts_ms", json_of(gap.parts_ms)},
          {"unattributed_ms", or_null(gap.unattributed_ms)}};
}

Json stalls_json(const Case& group) {
  const auto found = stalls_of(group);
  if (!found) return nullptr;
  const Stalls& stalls = *found;
  return {{"lost_share", stalls.lost_share},
          {"cost_ms", stalls.cost_ms},
          {"reachable_samples_per_s", or_null(stalls.reachable_samples_per_s)},
          {"reachable_images_per_s", if_images(group, or_null(stalls.reachable_samples_per_s))},
          {"cause", stalls.cause->name},
          {"evidence", stalls.evidence},
          {"remedy", stalls.remedy}};
}

Json json_of(const PublishedComparison& published) {
  return {{"images_per_s", published.rate.images_per_s},
          {"source", published.rate.source},
          {"differences", published.differences}};
}

template <class Value>
Json json_of(const std::optional<Value>& value) {
  return value ? json_of(*value) : Json();
}

Json result_json(Result result) {
  result.findings = findings_of(result);
  return Json::parse(to_json_text(result));
}

Json case_json(const Report& report, const Side& side, const Case& group) {
  const Result& first = group.first();
  const Summary summary = group.summary();
  const Efficiency efficiency = efficiency_of(group);
  std::vector<const Result*> runs = group.runs;
  runs.insert(runs.end(), group.unfinished.begin(), group.unfinished.end());
  return {{"case", group.stored_name},
          {"status", name_of(first.status)},
          {"source", name_of(first.source)},
          {"caveats", group.caveats()},
          {"precision_effective", or_null(first.precision_effective)},
          {"config", json_of(group.configuration)},
          {"world_size", or_null(summary.world_size)},
          {"batch_size", or_null(summary.batch_size)},
          {"global_batch", or_null(summary.global_batch)},
          {"repeats", group.runs.size()},
          {"unit", first.summary ? Json(group.unit()) : Json()},
          {"samples_per_s", or_null(group.samples_per_s)},
          {"samples_per_s_ci95", or_null(group.samples_per_s_ci95)},
          {"tokens_per_s", or_null(group.tokens_per_s)},
          {"images_per_s", if_images(group, or_null(group.samples_per_s))},
          {"images_per_s_ci95", if_images(group, or_null(group.samples_per_s_ci95))},
          {"ci_basis", or_null(group.ci_basis)},
          {"step_ms", or_null(group.step_ms)},
          {"ledger_ms", json_of(group.ledger_ms)},
          {"stalls", stalls_json(group)},
          {"share_of_peak", or_null(efficiency.share_of_peak)},
          {"samples_per_joule", or_null(efficiency.samples_per_joule)},
          {"images_per_joule", if_images(group, or_null(efficiency.samples_per_joule))},
          {"published", json_of(efficiency.published)},
          {"cost_per_epoch", or_null(cost_per_epoch(group, side.price_per_hour))},
          {"runs", list_of(runs, [&](const Result* run) {
             return Json{{"file", report.stored.at(run)->origin.string()},
                         {"result", result_json(*run)}};
           })}};
}

Json toggle_json(const ToggleEffect& effect) {
  return {{"key", effect.key},
          {"from", json_of(effect.from)},
          {"to", json_of(effect.to)},
          {"typical_ratio", effect.ratios.typical},
          {"pairs", list_of(effect.pairs, [](const ToggledPair& pair) {
             return Json{{"from_case", pair.from->stored_name},
                         {"to_case", pair.to->stored_name},
                         {"ratio", json_of(pair.ratio)}};
           })}};
}

Json scaling_json(const Scaling& scaling) {
  return {{"kind", scaling.strong ? "strong" : "weak"},
          {"points", list_of(scaling.points, [](const ScalingPoint& point) {
             return Json{{"case", point.measured->stored_name},
                         {"world_size", point.world_size},
                         {"speedup", point.speedup},
                         {"efficiency", point.efficiency},
                         {"efficiency_ci95", or_null(point.efficiency_ci95)}};
           })}};
}

Json side_json(const Report& report, const Side& side) {
  return {
      {"name", side.name},
      {"price_per_hour", or_null(side.price_per_hour)},
      {"cases",
       list_of(side.cases, [&](const Case& group) { return case_json(report, side, group); })},
      {"skipped", list_of(side.skipped,
                          [](const SkippedCase& skipped) {
                            return Json{{"case", skipped.case_name}, {"reason", skipped.reason}};
                          })},
      {"toggles", list_of(toggle_effects(side), toggle_json)},
      {"scaling", list_of(scaling_of(side), scaling_json)}};
}

Json slower_layers_json(const Pair& pair) {
  const auto layers = slower_layers(pair);
  if (!layers) return nullptr;
  return list_of(*layers, [](const SlowerLayer& layer) {
    return Json{{"layer", layer.other->name},
                {"baseline_ms", layer.baseline->ms()},
                {"ms", layer.other->ms()}};
  });
}

Json probe_rows_json(const Pair& pair, bool of_link) {
  if (!pair.probe || pair.probe->is_link != of_link) return nullptr;
  const std::string figure = of_link ? "bus_gb_per_s" : "images_per_s";
  return list_of(pair.probe->rows, [&](const ProbeRatio& row) {
    return Json{{of_link ? "bytes" : "workers", row.at},
                {"baseline_" + figure, row.baseline},
                {figure, row.other},
                {"ratio", row.ratio}};
  });
}

Json host_pairs_json(const PairVerdict& verdict) {
  if (verdict.pairs.empty()) return nullptr;
  return {{"bytes", verdict.bytes},
          {"usual_bus_gb_per_s", or_null(verdict.usual_gb_per_s)},
          {"bad_hosts", verdict.bad_hosts},
          {"pairs", list_of(verdict.pairs, [](const HostPair& pair) {
             return Json{{"hosts", pair.hosts},
                         {"bus_gb_per_s", or_null(pair.bus_gb_per_s)},
                         {"bad", pair.bad}};
           })}};
}

Json reasons_json(const std::vector<GapReason>& reasons) {
  return list_of(reasons, [](const GapReason& reason) {
    return Json{{"cause", name_of(reason.cause)},
                {"factor", std::exp(reason.effect)},
                {"baseline", or_null(reason.baseline)},
                {"other", or_null(reason.other)},
                {"from_datasheet", reason.from_datasheet}};
  });
}

Json contest_json(const Contest& contest) {
  const auto matchup_json = [](const Matchup& matchup) {
    return Json{{"machine", matchup.name()},
                {"cases", list_of(matchup.main.pairs,
                                  [](const Pair* pair) { return pair->other->stored_name; })},
                {"ratio", json_of(std::optional(matchup.ratio))},
                {"reasons", reasons_json(matchup.reasons)}};
  };
  const auto training_json = [](const PlannedTraining& training) {
    const TrainingCost& figures = training.figures;
    return Json{{"machine", training.side->name},
                {"case", training.group->stored_name},
                {"count", figures.count},
                {"unit", figures.in_tokens ? "tokens" : training.group->unit()},
                {"hours", figures.hours},
                {"cost", or_null(figures.cost)},
                {"gpu_kwh", or_null(figures.gpu_kwh)}};
  };
  return {{"workload",
           json_of(setting_of(contest.matchups.front().main.pairs.front()->baseline->configuration,
                              "workload"))},
          {"speeds", list_of(contest.matchups, matchup_json)},
          {"training", list_of(contest.trainings, training_json)}};
}

Json decision_json(const Report& report) {
  const std::vector<Contest> contests = contests_of(report);
  if (contests.empty()) return nullptr;
  return {{"sentences", decision_of(report, contests).all_sentences()},
          {"models", list_of(contests, contest_json)}};
}

Json comparison_json(const Comparison& comparison) {
  const auto name = [](const Case* group) { return group->stored_name; };
  RatioSummary ratios;
  for (const Pair& pair : comparison.pairs) {
    if (const auto ratio = pair.main_ratio()) ratios.add(*ratio);
  }
  const auto pair_json = [&](const Pair& pair) {
    return Json{
        {"baseline_case", pair.baseline->stored_name},
        {"case", pair.other->stored_name},
        {"ratio", json_of(pair.main_ratio())},
        {"by_size", probe_rows_json(pair, true)},
        {"by_workers", probe_rows_json(pair, false)},
        {"not_compared", pair.main_ratio() ? Json() : Json(why_not_compared(comparison, pair))},
        {"gap", gap_json(pair)},
        {"reasons", reasons_json(reasons_for(comparison, pair))},
        {"slower_layers", slower_layers_json(pair)},
        {"differences", list_of(pair.differences, [](const Difference& each) {
           return Json{{"what", each.what}, {"baseline", each.baseline}, {"other", each.other}};
         })}};
  };
  return {{"baseline", comparison.baseline->name},
          {"machine", comparison.other->name},
          {"typical_ratio", ratios.count > 0 ? Json(ratios.typical) : Json()},
          {"pairs", list_of(comparison.pairs, pair_json)},
          {"only_in_baseline", list_of(comparison.only_in_baseline, name)},
          {"only_in_other", list_of(comparison.only_in_other, name)}};
}

}  // namespace

std::string to_json(const Report& report) {
  Json json = {{"report_version", kReportVersion},
               {"conclusion", conclusion_of(report).items},
               {"decision", decision_json(report)},
               {"notes", report.notes},
               {"gate", nullptr},
               {"host_pairs", host_pairs_json(host_pairs_of(report))},
               {"comparisons", list_of(report.comparisons, comparison_json)},
               {"machines",
                list_of(report.sides, [&](const Side& side) { return side_json(report, side); })}};
  if (const auto& gate = report.gate) {
    json["gate"] = {{"max_slowdown_percent", gate->max_slowdown_percent},
                    {"passed", gate->passed()},
                    {"checked", gate->checked},
                    {"misses", gate->misses},
                    {"strict", gate->strict},
                    {"undecided", gate->undecided}};
  }
  // As ASCII, so that no control character reaches a terminal.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace ddpbench
