#include "analysis/diagnose/diagnosis_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/candidates.hpp"
#include "analysis/diagnose/fewest_workers.hpp"
#include "analysis/diagnose/measured_findings.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr double kShortestWindowS = 2;
constexpr double kLongestWindowS = 10;
constexpr double kWindowsPerBudget = 30;
constexpr double kClosingS = 1.5;
/// Neither cuDNN's autotuning nor the tuned engine's set-up can be interrupted. For ResNet-50 on an
/// H100 each is allowed this long.
constexpr double kAutotuningS = 20;
/// Warm-up until the loader's queue has turned over, and the fewest steps that are measured.
constexpr double kWarmupSteps = 12;
constexpr double kMeasuredSteps = 10;
constexpr int kMostCombinations = 4;

/// Each removes one more thing than the one before, so that their differences add up to the step.
std::deque<Trial> removals(const Result& baseline) {
  std::deque<Trial> trials;
  Trial trial;
  const auto remove = [&](const char* name, const Settings& changes) {
    trial.name = name;
    trial.changes.insert(changes.begin(), changes.end());
    trials.push_back(trial);
  };
  if (can_remove(baseline, Stage::data)) remove(kWithoutData, {{"data", std::string("synthetic")}});
  if (can_remove(baseline, Stage::sync_bn)) remove(kWithoutSyncBn, {{"sync_bn", false}});
  trial.collectives = false;
  if (can_remove(baseline, Stage::allreduce)) remove(kWithoutAllReduce, {});
  if (can_remove(baseline, Stage::other_ranks)) remove(kOneRank, {{"world_size", std::int64_t{1}}});
  return trials;
}

/// The place of a cause among the findings; past the end if it is not there.
std::size_t place_of(const std::vector<Finding>& findings, const Cause* cause) {
  return static_cast<std::size_t>(
      std::find_if(findings.begin(), findings.end(),
                   [&](const Finding& finding) { return has_cause(finding, *cause); }) -
      findings.begin());
}

/// A decoder that was already measured needs no second try: the best run uses the best of those.
bool is_known_decoder(const Outcomes& outcomes, const Candidate& candidate) {
  const auto decoder = candidate.changes.find("decoder");
  return decoder != candidate.changes.end() &&
         std::any_of(outcomes.begin(), outcomes.end(), [&](const Outcome& outcome) {
           return setting_of(outcome.result, "decoder") == to_text(decoder->second);
         });
}

/// The part of an experiment that came before its warm-up steps.
double set_up_s(const Outcome& outcome) {
  double seconds = 0;
  for (const auto& [phase, took] : outcome.result.startup_s.seconds) {
    if (phase == "trial_steps" || phase == "model" || phase == "first_step") seconds += took;
  }
  return seconds;
}

/// The changes for which cuDNN must choose its algorithms anew.
Settings shape_of(Settings changes) {
  std::erase_if(changes, [](const auto& entry) {
    return entry.first != "precision" && entry.first != "channels_last" &&
           entry.first != "batch_size" && entry.first != "engine";
  });
  return changes;
}

}  // namespace

double DiagnosisPlan::window_s() const {
  return std::clamp(budget_s_ / kWindowsPerBudget, kShortestWindowS, kLongestWindowS);
}

double DiagnosisPlan::deadline_s() const { return budget_s_ - kClosingS; }

void DiagnosisPlan::record(Outcome outcome) {
  outcomes_.push_back(std::move(outcome));
  if (outcomes_.size() == 1 && outcomes_[0].measured()) plan_from_baseline();
}

void DiagnosisPlan::plan_from_baseline() {
  const Result& baseline = outcomes_[0].result;
  priority_trials_ = removals(baseline);
  const std::vector<Finding> findings = findings_of(baseline);
  std::vector<Candidate> candidates = candidates_for(baseline);
  std::stable_sort(candidates.begin(), candidates.end(), [&](const auto& a, const auto& b) {
    return place_of(findings, a.cause) < place_of(findings, b.cause);
  });
  for (const Candidate& candidate : candidates) {
    if (candidate.pointless) {
      skipped_.push_back({candidate.name, *candidate.pointless});
      continue;
    }
    const Trial trial{candidate.name, candidate.changes, true, true, candidate.cause};
    proposed_.push_back(trial.changes);
    const auto same = std::find_if(
        priority_trials_.begin(), priority_trials_.end(),
        [&](const Trial& other) { return other.collectives && other.changes == trial.changes; });
    if (same != priority_trials_.end()) {
      same->remedy = true;
      same->cause = trial.cause;
    } else {
      (place_of(findings, candidate.cause) < findings.size() ? priority_trials_ : optional_trials_)
          .push_back(trial);
    }
  }
  priority_trials_.push_back({kBaselineAgain});
  if (baseline.watched) return;  // The tuned engine cannot run the user's model.
  if (const Candidate ceiling = ceiling_for(baseline); ceiling.pointless) {
    skipped_.push_back({kCeiling, *ceiling.pointless});
  } else {
    priority_trials_.push_back({kCeiling, ceiling.changes});
  }
}

/// The best configuration so far with every other gain, and with what its own findings ask for:
/// removing one bottleneck uncovers the next.
std::optional<Trial> DiagnosisPlan::combination() {
  Settings changes;
  const Outcome* best = nullptr;
  for (const Remedy& remedy : judge_remedies(outcomes_)) {
    const Outcome* outcome = find_outcome(outcomes_, remedy.experiment);
    if (remedy.verdict != "gain" || outcome == nullptr) continue;
    if (best == nullptr) best = outcome;
    if (best == outcome || remedy.cause) {
      changes.insert(outcome->trial.changes.begin(), outcome->trial.changes.end());
    }
  }
  if (best == nullptr || combinations_ == kMostCombinations) return std::nullopt;
  const auto is_new = [&] { return std::count(proposed_.begin(), proposed_.end(), changes) == 0; };
  if (!is_new()) {
    const std::vector<Finding> findings = findings_of(best->result);
    for (const Candidate& candidate : candidates_for(best->result)) {
      // Nothing in one result tells which bucket size is better.
      if (candidate.pointless || candidate.changes.contains("bucket_mib")) continue;
      if (place_of(findings, candidate.cause) == findings.size()) continue;
      if (is_known_decoder(outcomes_, candidate)) continue;
      for (const auto& [key, value] : candidate.changes) changes[key] = value;
    }
  }
  if (!is_new()) return std::nullopt;
  proposed_.push_back(changes);
  return Trial{fmt::format("combined_{}", ++combinations_), changes, true, true};
}

std::optional<Trial> DiagnosisPlan::propose() {
  if (priority_trials_.empty()) {
    if (auto trial = combination()) return trial;
  }
  std::deque<Trial>& queue = priority_trials_.empty() ? optional_trials_ : priority_trials_;
  if (queue.empty()) return std::nullopt;
  const Trial trial = queue.front();
  queue.pop_front();
  return trial;
}

double DiagnosisPlan::expected_s(const Trial& trial) const {
  const Result& baseline = outcomes_[0].result;
  // A watched job starts anew for each experiment.
  if (baseline.watched) return outcomes_[0].seconds;
  double growth = 1;
  if (const auto batch = trial.changes.find("batch_size"); batch != trial.changes.end()) {
    growth = parse_number(to_text(batch->second)).value_or(1) /
             static_cast<double>(baseline.summary.value_or(Summary{}).batch_size.value_or(1));
  }
  double longest_s = 0;
  double shortest_s = set_up_s(outcomes_[0]);
  bool known = false;
  for (const Outcome& outcome : outcomes_) {
    if (!outcome.measured()) continue;
    longest_s = std::max(longest_s, set_up_s(outcome));
    shortest_s = std::min(shortest_s, set_up_s(outcome));
    known = known || shape_of(outcome.trial.changes) == shape_of(trial.changes);
  }
  const bool autotunes = trial.changes.contains("engine") ||
                         (on_gpu(baseline) && setting_of(baseline, "cudnn_benchmark") == "true");
  const double step_s = growth * step_ms_of(baseline) / 1000;
  // A shape that has run before needs no autotuning, only its model built. The tuned engine
  // captures its graph anew each time.
  const double rebuild_s =
      is_tuned(baseline) ? shortest_s : std::min(shortest_s, kShortestWindowS + 3 * step_s);
  const double start_s =
      known ? rebuild_s : std::max(1.5 * longest_s, autotunes ? kAutotuningS : 0);
  return start_s + std::max(kShortestWindowS, kWarmupSteps * step_s) +
         std::max(window_s(), kMeasuredSteps * step_s);
}

std::optional<Trial> DiagnosisPlan::next(double elapsed_s) {
  if (outcomes_.empty()) return Trial{kBaseline};
  if (!outcomes_[0].measured()) return std::nullopt;
  while (auto trial = propose()) {
    const double left_s = std::max(0.0, deadline_s() - elapsed_s);
    if (expected_s(*trial) <= left_s) return trial;
    ++unaffordable_;
    skipped_.push_back(
        {trial->name, fmt::format("it may take {:.1f} s, and {:.1f} s of the budget were left",
                                  expected_s(*trial), left_s)});
  }
  return std::nullopt;
}

std::vector<Trial> DiagnosisPlan::upcoming() const {
  std::vector<Trial> trials(priority_trials_.begin(), priority_trials_.end());
  trials.insert(trials.end(), optional_trials_.begin(), optional_trials_.end());
  return trials;
}

Result DiagnosisPlan::result(double elapsed_s) const {
  Result result = outcomes_.at(0).result;
  Diagnosis diagnosis = diagnose(outcomes_);
  diagnosis.budget_s = budget_s_;
  diagnosis.seconds = elapsed_s;
  diagnosis.skipped = skipped_;
  if (elapsed_s > budget_s_) {
    diagnosis.notes.push_back(fmt::format(
        "The budget was exceeded by {:.1f} s: start-up, autotuning and an experiment's first steps "
        "cannot be cut short.",
        elapsed_s - budget_s_));
  }
  if (unaffordable_ > 0) {
    diagnosis.notes.push_back(fmt::format(
        "The budget had no room for {} of the experiments: a larger --budget may find more.",
        unaffordable_));
  }
  result.case_name.reset();
  const std::vector<Remedy> advised = with_fewest_workers(diagnosis);
  const auto best = std::ranges::find(advised, "gain", &Remedy::verdict);
  if (best != advised.end()) diagnosis.best = best->experiment;
  // The findings quote only the remedies that are advised, but the result keeps them all.
  result.diagnosis.emplace(diagnosis).remedies = advised;
  if (outcomes_[0].measured()) result.findings = measured_findings(result, outcomes_);
  result.diagnosis = std::move(diagnosis);
  return result;
}

}  // namespace ddpbench
