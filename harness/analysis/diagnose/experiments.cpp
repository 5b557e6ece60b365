#include "analysis/diagnose/experiments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/disputed_stage.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// Two runs differ by more than the steps within either suggest.
constexpr double kLeastNoise = 0.03;
/// The ledger and an experiment agree within this share of the step. A wider gap that is within
/// the noise decides nothing.
constexpr double kAgreementShare = 0.05;

/// Half the width of the rate's interval, as a share of the rate; 1 if there is no interval.
double spread_of(const Outcome& outcome) {
  const auto interval = outcome.result.summary.value_or(Summary{}).samples_per_s_ci95;
  return interval ? ((*interval)[1] - (*interval)[0]) / 2 / outcome.rate() : 1;
}

/// How far the ratio of two outcomes' rates may stray by chance, as a share of it.
double noise_between(const Outcomes& outcomes, const Outcome& a, const Outcome& b) {
  const Outcome* again = find_outcome(outcomes, kBaselineAgain);
  const double drift = again != nullptr ? std::abs(again->rate() / outcomes[0].rate() - 1) : 0;
  return std::max({kLeastNoise, drift, std::hypot(spread_of(a), spread_of(b))});
}

/// What the ledger of the user's configuration gives for a stage.
Figure ledger_ms(const Result& run, const std::string& stage) {
  const RankResult& first = run.ranks.front();
  const double queued_ms = first.sync_bn_queued_ms.value_or(0);
  // A watched job is never run on one rank, so its first stage is the slowest rank's own step.
  if (stage == "compute" && run.watched) return busiest_work_ms(run) + part_ms(run, Part::other);
  if (stage == "compute") return work_ms(first);
  if (stage == "other_ranks") return busiest_work_ms(run) - work_ms(first);
  if (stage == "allreduce") {
    return part_ms(run, Part::allreduce_exposed) + part_ms(run, Part::broadcast) - queued_ms;
  }
  if (stage == "sync_bn") return part_ms(run, Part::sync_bn) + queued_ms;
  if (stage == "data") return data_wait_cost_ms(run) + first.data_copy_ms.value_or(0);
  return std::nullopt;
}

/// From the experiment that removes the most up to the user's run. If a removal was not measured,
/// everything that it and the later ones would have split is one stage, `rest`.
std::vector<WaterfallStage> waterfall_of(const Outcomes& outcomes) {
  const Result& run = outcomes[0].result;
  std::vector<WaterfallStage> stages;
  const Outcome* upper = outcomes.data();
  std::string base = "compute";
  for (const auto& [stage, experiment, applies] :
       {std::tuple{"data", kWithoutData, can_remove(run, Stage::data)},
        std::tuple{"sync_bn", kWithoutSyncBn, can_remove(run, Stage::sync_bn)},
        std::tuple{"allreduce", kWithoutAllReduce, can_remove(run, Stage::allreduce)},
        std::tuple{"other_ranks", kOneRank, can_remove(run, Stage::other_ranks)}}) {
    if (!applies) continue;
    const Outcome* lower = find_outcome(outcomes, experiment);
    if (lower == nullptr) {
      base = "rest";
      break;
    }
    double added_ms = step_ms_of(upper->result) - step_ms_of(lower->result);
    const double noise_ms = noise_between(outcomes, *upper, *lower) * step_ms_of(upper->result);
    if (std::string_view(stage) == "allreduce") {
      const double slowed_ms = busiest_work_ms(upper->result) - busiest_work_ms(lower->result);
      stages.push_back({"overlap", slowed_ms, noise_ms});
      added_ms -= slowed_ms;
    }
    stages.push_back({stage, added_ms, noise_ms});
    upper = lower;
  }
  stages.push_back({base, step_ms_of(upper->result)});
  std::reverse(stages.begin(), stages.end());
  double step_ms = 0;
  for (WaterfallStage& stage : stages) {
    stage.step_ms = step_ms += stage.added_ms;
    stage.samples_per_s = outcomes[0].rate() * step_ms_of(run) / step_ms;
    stage.ledger_ms = ledger_ms(run, stage.name);
    if (!stage.ledger_ms) continue;
    const double gap_ms = std::abs(stage.added_ms - *stage.ledger_ms);
    const bool close = gap_ms <= kAgreementShare * step_ms_of(run);
    if (close || gap_ms > stage.noise_ms.value_or(0)) stage.agrees = close;
  }
  return stages;
}

std::string explain_disagreement(const WaterfallStage& stage) {
  static const std::map<std::string, std::pair<const char*, const char*>> more_and_less = {
      {"compute",
       {"The device may have slowed down since the first run.",
        "The ledger books as work whatever slows the kernels or their launch: the loader, "
        "transfers, SyncBatchNorm's own steps and other ranks."}},
      {"other_ranks",
       {"The ranks slow each other down, or one is paused or waits for its batch. The ledger "
        "compares only their work.",
        "The slowest rank is slow only beside the loader or the collectives."}},
      {"allreduce",
       {"Ranks in lockstep also wait for whichever is late, which the ledger books as peer_wait.",
        "A late or paused rank, or the loader's threads, may lengthen the collectives."}},
      {"sync_bn",
       {"SyncBatchNorm also adds kernels, waits for other ranks and, in the stock engine, host "
        "synchronisations.",
        "Removing SyncBatchNorm saved less time than the ledger shows, so something else also "
        "holds up the step."}},
      {"data",
       {"The loader also takes cores, memory bandwidth and any decoding on the GPU from the step.",
        "Removing the loader saved less time than the ledger shows, so something else also holds "
        "up the step."}}};
  const auto& [more, less] = more_and_less.at(stage.name);
  return fmt::format("The experiments give {:.1f} ms for {}, and the ledger {:.1f} ms. {}",
                     stage.added_ms, stage_in_words(stage), stage.ledger_ms.value_or(0),
                     stage.added_ms > stage.ledger_ms ? more : less);
}

Experiment describe(const Outcome& outcome) {
  Experiment experiment{.name = outcome.trial.name,
                        .folder = fmt::format("{}/{}", kExperimentsFolder, outcome.trial.name),
                        .changes = outcome.trial.changes,
                        .status = std::string(name_of(outcome.result.status)),
                        .error = outcome.result.error,
                        .seconds = outcome.seconds};
  if (!outcome.measured()) return experiment;
  experiment.step_ms = step_ms_of(outcome.result);
  experiment.samples_per_s = outcome.rate();
  experiment.samples_per_s_ci95 = outcome.result.summary.value_or(Summary{}).samples_per_s_ci95;
  return experiment;
}

}  // namespace

const Outcome* find_outcome(const Outcomes& outcomes, std::string_view name) {
  for (const Outcome& outcome : outcomes) {
    if (outcome.trial.name == name && outcome.measured()) return &outcome;
  }
  return nullptr;
}

bool can_remove(const Result& run, Stage stage) {
  const bool several = run.ranks.size() > 1;
  switch (stage) {
    case Stage::data:
      return run.loader || dataloader_of(run) != nullptr;
    case Stage::sync_bn:
      return setting_of(run, "sync_bn") == "true";
    case Stage::allreduce:
      return run.allreduce || (several && setting_of(run, "parallel") == "ddp");
    case Stage::other_ranks:
      return several && !run.watched;
    default:
      return false;
  }
}

Stage stage_named(std::string_view name) {
  static const std::map<std::string_view, Stage> stages = {
      {"compute", Stage::compute},     {"other_ranks", Stage::other_ranks},
      {"allreduce", Stage::allreduce}, {"overlap", Stage::allreduce},
      {"sync_bn", Stage::sync_bn},     {"data", Stage::data}};
  const auto found = stages.find(name);
  return found == stages.end() ? Stage::none : found->second;
}

std::vector<Remedy> judge_remedies(const Outcomes& outcomes) {
  std::vector<Remedy> remedies;
  for (const Outcome& outcome : outcomes) {
    const Trial& trial = outcome.trial;
    if (!trial.remedy) continue;
    Remedy remedy{trial.name, std::nullopt, as_flags(trial.changes), as_pytorch(trial.changes),
                  changes_arithmetic(trial.changes)};
    if (outcomes[0].result.watched) {
      remedy.flags = as_job_settings(trial.changes);
      remedy.pytorch = as_line_to_change(trial.changes, outcomes[0].result);
    }
    if (trial.cause != nullptr) remedy.cause = std::string(trial.cause->name);
    if (!outcome.measured()) {
      remedy.verdict = name_of(outcome.result.status);
    } else if (has_caveat(outcome.result, "shared_gpu")) {
      remedy.verdict = "not_compared";
    } else {
      const double speedup = outcome.rate() / outcomes[0].rate();
      const double noise = noise_between(outcomes, outcomes[0], outcome);
      remedy.speedup = speedup;
      remedy.noise = noise;
      remedy.host_bound =
          has_caveat(outcomes[0].result, "host_bound") || has_caveat(outcome.result, "host_bound");
      remedy.verdict = speedup > 1 ? "gain" : "loss";
      if (std::abs(speedup - 1) <= noise) remedy.verdict = "within_noise";
    }
    remedies.push_back(std::move(remedy));
  }
  std::stable_sort(remedies.begin(), remedies.end(),
                   [](const Remedy& a, const Remedy& b) { return a.speedup > b.speedup; });
  return remedies;
}

Diagnosis diagnose(const Outcomes& outcomes) {
  Diagnosis diagnosis;
  for (const Outcome& outcome : outcomes) diagnosis.experiments.push_back(describe(outcome));
  if (!outcomes.at(0).measured()) return diagnosis;
  diagnosis.remedies = judge_remedies(outcomes);
  const auto best = std::find_if(diagnosis.remedies.begin(), diagnosis.remedies.end(),
                                 [](const Remedy& remedy) { return remedy.verdict == "gain"; });
  diagnosis.best = best == diagnosis.remedies.end() ? kBaseline : best->experiment;
  if (has_caveat(outcomes[0].result, "shared_gpu")) {
    diagnosis.notes.emplace_back(
        "The ranks shared a GPU, so no time is a cost: there is no waterfall, finding or gain.");
    return diagnosis;
  }
  diagnosis.waterfall = waterfall_of(outcomes);
  for (const WaterfallStage& stage : diagnosis.waterfall) {
    if (stage.agrees == false) diagnosis.notes.push_back(explain_disagreement(stage));
  }
  return diagnosis;
}

}  // namespace ddpbench
