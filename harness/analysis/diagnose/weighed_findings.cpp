#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/diagnose/experiments.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/gpu_findings.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

void drop_what_one_run_cannot(std::string& evidence) {
  evidence.erase(std::min(evidence.size(), evidence.find(" One run cannot")));
}

class Scales {
 public:
  Scales(const Outcomes& outcomes, const Diagnosis& diagnosis)
      : outcomes_(outcomes),
        diagnosis_(diagnosis),
        run_(outcomes.at(0).result),
        findings_(findings_of(run_)) {}

  std::vector<Finding> weigh() && {
    if (diagnosis_.waterfall.empty()) return findings_;
    weigh_removal({"data"}, {"loader", "storage", "cpu_binding"}, "On synthetic data",
                  unseen_data_cost());
    weigh_removal({"sync_bn"}, {"sync_bn"}, "Without SyncBatchNorm", sync_bn_finding(run_));
    weigh_removal({"allreduce", "overlap"}, {"allreduce"}, "Without the all-reduce",
                  allreduce_finding(run_));
    weigh_other_ranks();
    std::set<std::string> causes;
    for (const Remedy& remedy : diagnosis_.remedies) {
      if (remedy.cause && remedy.speedup && causes.insert(*remedy.cause).second) {
        const Remedy& chosen = safest_like(remedy);
        weigh_remedy(chosen, *remedy.cause, chosen.speedup.value_or(1));
      }
    }
    rank_findings(findings_, run_);
    if (Finding* compute = find({"compute"})) {
      drop_what_one_run_cannot(compute->evidence);
      compute->remedy = "None is needed.";
    }
    return std::move(findings_);
  }

 private:
  Finding* find(const std::set<std::string>& causes) {
    for (Finding& finding : findings_) {
      if (causes.contains(finding.cause)) return &finding;
    }
    return nullptr;
  }

  /// For a step that is shorter on synthetic data, though the ledger raised no alarm.
  Finding unseen_data_cost() const {
    const double wait_ms = data_wait_cost_ms(run_);
    const auto added = stage({"data"});
    if (!added || wait_ms >= added->added_ms / 2) return explain_data_wait(run_, wait_ms);
    return {.cause = "loader",
            .ranks = all_ranks(run_),
            .evidence = fmt::format(
                "The job waits only {:.1f} ms a step for its batches, but loading them slows the "
                "step itself.",
                wait_ms),
            .remedy =
                "Leave the training thread a core of its own, or try another decoder. More workers "
                "would not help."};
  }

  /// Of the gains for its cause that are as large within the noise, one that keeps the arithmetic.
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

  /// Several neighbouring stages as one.
  std::optional<WaterfallStage> stage(const std::set<std::string>& names) const {
    std::optional<WaterfallStage> sum;
    for (WaterfallStage each : diagnosis_.waterfall) {
      if (!names.contains(each.name)) continue;
      if (sum) each.added_ms += sum->added_ms;
      sum = each;
    }
    return sum;
  }

  bool alarming(const WaterfallStage& added) const {
    return added.added_ms >= kAlarmShare * step_ms_of(run_) && added.added_ms > added.noise_ms;
  }

  void weigh_removal(const std::set<std::string>& stages, const std::set<std::string>& causes,
                     const char* without, Finding unseen) {
    const auto added = stage(stages);
    if (!added) return;
    Finding* finding = find(causes);
    if (finding == nullptr) {
      // A rank that is late in one experiment and not in the next would frame any stage.
      if (!alarming(*added) || find({"straggler", "throttling"}) != nullptr) return;
      unseen.cost_ms = added->added_ms;
      finding = &findings_.emplace_back(std::move(unseen));
    }
    const double noise_ms = added->noise_ms.value_or(0);
    const bool too_noisy = noise_ms > kAlarmShare * step_ms_of(run_) &&
                           std::abs(added->added_ms - finding->cost_ms.value_or(0)) <= noise_ms;
    if (!too_noisy) finding->cost_ms = std::max(0.0, added->added_ms);
    finding->evidence += fmt::format(" {}, the step went from {:.1f} to {:.1f} ms.", without,
                                     added->step_ms, added->step_ms - added->added_ms);
  }

  void weigh_other_ranks() {
    const auto added = stage({"other_ranks"});
    const Outcome* side_by_side = find_outcome(outcomes_, kWithoutAllReduce);
    if (!added || side_by_side == nullptr || !alarming(*added)) return;
    const double alone_ms = added->step_ms - added->added_ms;
    const std::string evidence = fmt::format(
        "Rank 0 alone takes {:.1f} ms a step; with all ranks running and nothing exchanged, the "
        "slowest takes {:.1f} ms.",
        alone_ms, added->step_ms);
    if (Finding* known = find({"straggler", "throttling"})) {
      known->evidence += " " + evidence;
      return;
    }
    Finding finding{.cause = "straggler",
                    .cost_ms = added->added_ms,
                    .evidence = evidence,
                    .remedy = "Look at what the ranks share: cores, memory, power and cooling.",
                    .pytorch = "OMP_NUM_THREADS=1, and no more workers than each rank has cores"};
    for (const RankResult& rank : side_by_side->result.ranks) {
      if (rank.step_ms.mean >= alone_ms + added->added_ms / 2) finding.ranks.push_back(rank.rank);
    }
    findings_.push_back(std::move(finding));
  }

  /// `remedy` is the best that was measured for its cause.
  void weigh_remedy(const Remedy& remedy, const std::string& cause, double speedup) {
    const bool gain = remedy.verdict == "gain";
    const bool is_guess = cause == "precision" || cause == "layout" || cause == "batch_size";
    const bool sets_cost = is_guess || cause == "host_bound";
    const double saved_ms = step_ms_of(run_) * (1 - 1 / speedup);
    // An experiment that could have missed a large gain clears nothing.
    const bool cleared = !gain && speedup + remedy.noise.value_or(0) < 1 / (1 - kAlarmShare);
    if (is_guess && cleared) {
      std::erase_if(findings_, [&](const Finding& finding) { return finding.cause == cause; });
    }
    Finding* finding = find({cause});
    if (finding == nullptr) {
      if (!sets_cost || !gain || saved_ms < kAlarmShare * step_ms_of(run_)) return;
      finding = &findings_.emplace_back(setting_finding(run_, cause));
    }
    std::string& evidence = finding->evidence;
    if (sets_cost && gain) {
      finding->cost_ms = saved_ms;
      drop_what_one_run_cannot(evidence);
    }
    if (!evidence.empty()) evidence += ' ';
    evidence +=
        gain ? fmt::format("With {}, the rate was {:.2f} times as high.", remedy.flags, speedup)
             : fmt::format("{} gained no more than noise.", remedy.flags);
    if (!gain && !cleared) return;
    finding->flags = gain ? std::optional(remedy.flags) : std::nullopt;
    finding->pytorch = gain ? std::optional(remedy.pytorch) : std::nullopt;
  }

  const Outcomes& outcomes_;
  const Diagnosis& diagnosis_;
  const Result& run_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> weigh_findings(const Outcomes& outcomes, const Diagnosis& diagnosis) {
  return Scales(outcomes, diagnosis).weigh();
}

}  // namespace ddpbench
