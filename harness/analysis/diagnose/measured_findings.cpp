#include "analysis/diagnose/measured_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

#include "analysis/findings/collectives.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/watched_job.hpp"

namespace ddpbench {
namespace {

/// Corrects the findings of one run by what the experiments measured.
class FindingCorrector {
 public:
  FindingCorrector(const Result& run, const Outcomes& outcomes)
      : outcomes_(outcomes),
        diagnosis_(run.diagnosis.value()),
        run_(run),
        findings_(detect_causes(run)) {}

  Findings correct() && {
    apply_removal(Stage::data, kWithoutData,
                  run_.watched ? "With one batch replayed" : "On synthetic data",
                  unseen_data_cost());
    apply_removal(Stage::sync_bn, kWithoutSyncBn, "Without SyncBatchNorm",
                  with_mutual_wait(sync_bn_finding(run_), run_));
    apply_removal(Stage::allreduce, kWithoutAllReduce, "Without the all-reduce",
                  with_mutual_wait(allreduce_finding(run_), run_));
    apply_one_rank();
    std::set<std::string> causes;
    for (const Remedy& remedy : diagnosis_.remedies) {
      if (remedy.cause && remedy.speedup && causes.insert(*remedy.cause).second) {
        apply_remedy(safest_like(remedy), cause_named(*remedy.cause));
      }
    }
    apply_most_workers();
    return finish_findings(std::move(findings_), run_);
  }

 private:
  Finding* find(Stage stage) {
    for (Finding& finding : findings_) {
      if (cause_of(finding).stage == stage) return &finding;
    }
    return nullptr;
  }

  Finding* find(const Cause& cause) {
    for (Finding& finding : findings_) {
      if (has_cause(finding, cause)) return &finding;
    }
    return nullptr;
  }

  /// A finding on throttling, or on a straggler that costs enough to distort the experiments.
  Finding* find_late_rank() {
    for (Finding& finding : findings_) {
      if (cause_of(finding).stage != Stage::other_ranks) continue;
      if (!has_cause(finding, kStragglerCause) || finding.cost_ms >= kAlarmShare * step_ms_of(run_))
        return &finding;
    }
    return nullptr;
  }

  /// For a step that is shorter on synthetic data, though the ledger raised no alarm.
  Finding unseen_data_cost() const {
    const double wait_ms = data_wait_cost_ms(run_);
    const auto added = measured(Stage::data);
    if (!added || wait_ms >= added->added_ms / 2) return explain_data_wait(run_, wait_ms);
    return {.cause = std::string(kLoaderCause.name),
            .ranks = all_ranks(run_),
            .evidence = fmt::format(
                "The job waits only {:.1f} ms a step for its batches, but loading them slows the "
                "step itself.",
                wait_ms),
            .remedy =
                "Leave the training thread a core of its own, or try another decoder. More workers "
                "would not help."};
  }

  /// Prefers a remedy for the same cause that keeps the arithmetic, if it gains as much as `best`
  /// within the noise.
  const Remedy& safest_like(const Remedy& best) const {
    const double least = best.speedup.value_or(0) * (1 - best.noise.value_or(0));
    for (const Remedy& other : diagnosis_.remedies) {
      if (other.cause == best.cause && other.verdict == "gain" && !other.changes_arithmetic &&
          other.speedup >= least) {
        return other;
      }
    }
    return best;
  }

  /// What the waterfall gives for a stage. The all-reduce includes the compute that it slows.
  std::optional<WaterfallStage> measured(Stage stage) const {
    std::optional<WaterfallStage> sum;
    for (const WaterfallStage& each : diagnosis_.waterfall) {
      if (stage_named(each.name) != stage) continue;
      if (!sum) {
        sum = each;
        continue;
      }
      sum->added_ms += each.added_ms;
      sum->step_ms = each.step_ms;
    }
    return sum;
  }

  /// How much shorter forward, backward and the optimizer were in this removal than in the one
  /// before it.
  double work_saved_ms(std::string_view removal) const {
    const Outcome* before = outcomes_.data();
    for (const char* name : {kWithoutData, kWithoutSyncBn, kWithoutAllReduce, kOneRank}) {
      const Outcome* outcome = find_outcome(outcomes_, name);
      if (outcome == nullptr) continue;
      if (name == removal)
        return busiest_work_ms(before->result) - busiest_work_ms(outcome->result);
      before = outcome;
    }
    return 0;
  }

  /// An experiment may remove more than its stage by accident. So where it disagrees with the
  /// ledger, only the time that the ledgers confirm counts: the stage's own, and the work that it
  /// slowed.
  double confirmed_ms(const WaterfallStage& added, double own_ms, std::string_view removal) const {
    if (added.agrees != false) return added.added_ms;
    return std::min(added.added_ms, own_ms + std::max(0.0, work_saved_ms(removal)));
  }

  /// The wait for data that is left with no loader. That experiment cannot measure its cost.
  double surviving_ms(Stage stage) const {
    const Outcome* without = find_outcome(outcomes_, kWithoutData);
    return stage == Stage::data && without != nullptr ? data_wait_cost_ms(without->result) : 0;
  }

  bool alarming(double cost_ms, const WaterfallStage& added) const {
    return cost_ms >= kAlarmShare * step_ms_of(run_) && cost_ms > added.noise_ms;
  }

  /// `unseen` is the finding to add if the ledger raised no alarm for this stage.
  void apply_removal(Stage stage, const char* removal, const char* without, Finding unseen) {
    const auto added = measured(stage);
    if (!added) return;
    Finding* finding = find(stage);
    const Figure own_ms =
        std::max(added->ledger_ms, (finding != nullptr ? *finding : unseen).cost_ms);
    const double cost_ms = confirmed_ms(*added, own_ms.value_or(0), removal);
    if (finding == nullptr) {
      // A straggler may be late in one experiment and not in the next, whatever was removed.
      if (!alarming(cost_ms, *added) || find_late_rank() != nullptr) return;
      unseen.cost_ms = cost_ms;
      finding = &findings_.emplace_back(std::move(unseen));
    }
    const double noise_ms = added->noise_ms.value_or(0);
    const bool too_noisy = noise_ms > kAlarmShare * step_ms_of(run_) &&
                           std::abs(added->added_ms - finding->cost_ms.value_or(0)) <= noise_ms;
    const double left_ms = surviving_ms(stage);
    const double with_left_ms = std::min(own_ms.value_or(0), std::max(0.0, cost_ms) + left_ms);
    if (!too_noisy) finding->cost_ms = std::max({0.0, cost_ms, with_left_ms});
    finding->evidence += fmt::format(" {}, the step went from {:.1f} to {:.1f} ms.", without,
                                     added->step_ms, added->step_ms - added->added_ms);
    if (added->added_ms - cost_ms > noise_ms) {
      finding->evidence +=
          fmt::format(" The ledger confirms only {:.1f} ms of that gain.", cost_ms);
    }
    if (left_ms > finding->cost_ms.value_or(0) / 2) {
      finding->evidence += fmt::format(" Even then, the job waited {:.1f} ms a step.", left_ms);
      finding->remedy =
          "Most of the wait remains with no loader, so a faster one would not end it. Look for "
          "what else holds up the rank between its steps.";
      finding->flags = finding->pytorch = std::nullopt;
    }
  }

  void apply_one_rank() {
    const auto added = measured(Stage::other_ranks);
    const Outcome* side_by_side = find_outcome(outcomes_, kWithoutAllReduce);
    if (!added || side_by_side == nullptr) return;
    const double cost_ms = confirmed_ms(*added, 0, kOneRank);
    if (!alarming(cost_ms, *added)) return;
    const double alone_ms = added->step_ms - added->added_ms;
    const std::string evidence = fmt::format(
        "Rank 0 alone takes {:.1f} ms a step; with all ranks running and nothing exchanged, the "
        "slowest takes {:.1f} ms.",
        alone_ms, added->step_ms);
    if (Finding* known = find_late_rank()) {
      known->evidence += " " + evidence;
      return;
    }
    Finding finding{.cause = std::string(kStragglerCause.name),
                    .cost_ms = cost_ms,
                    .evidence = evidence,
                    .remedy = "Look at what the ranks share: cores, memory, power and cooling.",
                    .pytorch = "OMP_NUM_THREADS=1, and no more workers than each rank has cores"};
    for (const RankResult& rank : side_by_side->result.ranks) {
      if (rank.step_ms.mean >= alone_ms + added->added_ms / 2) finding.ranks.push_back(rank.rank);
    }
    findings_.push_back(std::move(finding));
  }

  /// `remedy` is the best that was measured for its cause.
  void apply_remedy(const Remedy& remedy, const Cause& cause) {
    const double speedup = remedy.speedup.value_or(1);
    const bool gain = remedy.verdict == "gain";
    const bool sets_cost = cause.stage == Stage::compute;
    const double saved_ms = step_ms_of(run_) * (1 - 1 / speedup);
    // Rule the remedy out only if the noise is too small to hide a gain of a tenth.
    const bool cleared = !gain && speedup + remedy.noise.value_or(0) < 1 / (1 - kAlarmShare);
    if (cause.advice && cleared) {
      std::erase_if(findings_, [&](const Finding& finding) { return has_cause(finding, cause); });
    }
    Finding* finding = find(cause);
    if (finding == nullptr) {
      if (!sets_cost || !gain || saved_ms < kAlarmShare * step_ms_of(run_)) return;
      finding = &findings_.emplace_back(new_finding(cause, run_));
    }
    std::string& evidence = finding->evidence;
    if (sets_cost && gain) finding->cost_ms = saved_ms;
    if (!evidence.empty()) evidence += ' ';
    evidence +=
        gain ? fmt::format("With {}, the rate was {:.2f} times as high.", remedy.flags, speedup)
             : fmt::format("With {}, the rate was {:.2f} times as high, which is {}.", remedy.flags,
                           speedup, remedy.verdict == "loss" ? "a loss" : "within the noise");
    if (!gain && !cleared) return;
    finding->flags = gain ? std::optional(remedy.flags) : std::nullopt;
    finding->pytorch = gain ? std::optional(remedy.pytorch) : std::nullopt;
  }

  /// A watched job's finding guesses that enough workers would end the wait. This tests the guess.
  void apply_most_workers() {
    Finding* finding = find(kLoaderCause);
    if (finding == nullptr || dataloader_of(run_) == nullptr) return;
    const std::int64_t needed = workers_to_keep_up(run_, data_wait_cost_ms(run_)).needed;
    for (const Outcome& outcome : outcomes_) {
      if (!outcome.measured() || outcome.trial.changes != Settings{{"workers", needed}}) continue;
      const double wait_ms = data_wait_cost_ms(outcome.result);
      if (wait_ms < kAlarmShare * step_ms_of(outcome.result)) continue;
      finding->remedy = fmt::format(
          "Workers alone do not end the wait: with {}, the job still waited {:.1f} ms a step. "
          "Decode on "
          "the GPU, store smaller files, or use more cores or faster storage.",
          needed, wait_ms);
    }
  }

  const Outcomes& outcomes_;
  const Diagnosis& diagnosis_;
  const Result& run_;
  Findings findings_;
};

}  // namespace

Findings measured_findings(const Result& diagnosed, const Outcomes& outcomes) {
  if (diagnosed.diagnosis.value().waterfall.empty()) return findings_of(outcomes.at(0).result);
  return FindingCorrector(diagnosed, outcomes).correct();
}

}  // namespace ddpbench
