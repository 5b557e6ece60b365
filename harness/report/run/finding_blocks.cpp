#include "report/run/finding_blocks.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/findings/disputed_stage.hpp"
#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"
#include "analysis/findings/watched_job.hpp"
#include "report/document/wording.hpp"
#include "report/run/run_blocks.hpp"
#include "report/run/units.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::optional<Stalls> stalls_behind(const Finding& finding, const Result& result) {
  auto stalls = find_stalls(result);
  // The loader can have a second finding, on the starts of epochs.
  const auto is_same = [&](double cost_ms) { return std::abs(cost_ms - stalls->cost_ms) < 0.01; };
  const bool same =
      stalls && has_cause(finding, *stalls->cause) && is_same(finding.cost_ms.value_or(0));
  return same ? stalls : std::nullopt;
}

/// Empty where the finding is about all ranks.
std::string ranks_of_finding(const Finding& finding, const Result& result) {
  if (finding.ranks.empty() || finding.ranks == all_ranks(result)) return "";
  return (finding.ranks.size() == 1 ? "rank " : "ranks ") + ranges_of(finding.ranks);
}

std::string cost_of_finding(const Finding& finding, const Result& result) {
  if (!finding.cost_ms) return "";
  const bool more_than_steps = outside_ms_per_step(result) > 0.01 * step_ms_of(result);
  return fmt::format("{} per step ({}{})", in_ms(finding.cost_ms),
                     percent(share_of(finding, result)),
                     more_than_steps ? " of the total time" : "");
}

std::string interruptions_in_sentences(const Finding& finding, const Result& result) {
  const char* subject = "Validation and checkpoints take";
  if (outside_ms_per_step(result, "checkpoints") <= 0) subject = "Validation takes";
  if (outside_ms_per_step(result, "validation") <= 0) subject = "Checkpoints take";
  std::string text = fmt::format("{} {} of the time.", subject, percent(share_of(finding, result)));
  if (const Figure rate = result.summary.value_or(Summary{}).samples_per_s) {
    const double step_ms = step_ms_of(result);
    const double overall = *rate * step_ms / (step_ms + outside_ms_per_step(result));
    text +=
        fmt::format(" With that time, the job runs at {}.", quantity(overall, rate_unit(result)));
  }
  return text;
}

/// The finding that says that all is well, and has nothing to add to that.
bool is_all_clear(const Finding& finding) {
  return has_cause(finding, kComputeCause) && finding.remedy == kComputeCause.remedy;
}

}  // namespace

std::string headline_of(const Finding& finding, const Result& result) {
  if (has_cause(finding, kComputeCause) && disputed_stage(result) != nullptr)
    return "The bottleneck is not certain";
  if (is_on_epoch_starts(finding)) return "Each epoch starts slowly";
  const Cause& cause = cause_of(finding);
  if (!has_cause(finding, cause)) return "A newer ddpbench found " + finding.cause;
  const std::string headline(cause.headline.empty() ? cause.name : cause.headline);
  const auto stalls = find_stalls(result);
  const bool guessed =
      stalls && !stalls->proven && stalls->cause == &cause && &cause != &kUnknownCause;
  return guessed ? "Most likely, " + lower(headline.substr(0, 1)) + headline.substr(1) : headline;
}

std::string finding_in_sentences(const Finding& finding, const Result& result) {
  const WaterfallStage* disputed = disputed_stage(result);
  if (disputed != nullptr && has_cause(finding, kComputeCause)) {
    return fmt::format("{}. For {}, the experiments give {} per step, but the ledger gives {}.",
                       headline_of(finding, result), stage_in_words(*disputed),
                       in_ms(disputed->added_ms), in_ms(disputed->ledger_ms));
  }
  if (has_cause(finding, kInterruptionsCause)) return interruptions_in_sentences(finding, result);
  if (is_all_clear(finding) && is_often_interrupted(result)) {
    return fmt::format("Within the training steps, {} is the bottleneck.",
                       on_gpu(result) ? "the GPU" : "computing");
  }
  if (is_all_clear(finding)) {
    return fmt::format("{} is the bottleneck. No other cause was found to cost 10% of the step.",
                       on_gpu(result) ? "The GPU" : "Computing");
  }
  if (has_cause(finding, kComputeCause)) {
    return "Forward, backward and the optimizer take most of the step, but that time may include "
           "waiting.";
  }
  std::string text = headline_of(finding, result);
  const std::string ranks = ranks_of_finding(finding, result);
  text += ranks.empty() ? "." : " (" + ranks + ").";
  if (finding.cost_ms) {
    text += fmt::format(" That costs {} of the time.", percent(share_of(finding, result)));
  }
  const auto stalls = stalls_behind(finding, result);
  if (stalls && stalls->reachable_samples_per_s) {
    text += fmt::format(" Without these stalls, the rate could be {}.",
                        describe_reachable_rate(*stalls, rate_unit(result)));
  }
  return text;
}

Figure share_of(const Finding& finding, const Result& result) {
  // What a watched job does outside its steps can be a finding too, so the whole includes it.
  const double step_ms = step_ms_of(result) + outside_ms_per_step(result);
  return finding.cost_ms && step_ms > 0 ? Figure(*finding.cost_ms / step_ms) : std::nullopt;
}

void add_in_full(std::vector<Block>& blocks, const std::string& title, const Finding& finding) {
  Facts facts;
  facts.add("Evidence", finding.evidence);
  facts.add("Remedy", finding.remedy);
  facts.add("In ddpbench", finding.flags.value_or(""));
  facts.add("In PyTorch", finding.pytorch.value_or(""));
  blocks.insert(blocks.end(), {Heading{title, 3}, facts});
}

std::string describe_finding(const Finding& finding, const Result& result) {
  if (has_cause(finding, kComputeCause)) {
    if (disputed_stage(result) != nullptr)
      return "compute: not certain, as the experiments and the ledger disagree";
    if (is_often_interrupted(result)) return "compute: within the training steps only";
    return findings_of(result).size() > 1 ? "compute: no other finding is known to cost a tenth"
                                          : "compute: no fault was found";
  }
  if (has_cause(finding, kPythonLoaderCause)) {
    return finding.cause + ": PyTorch's DataLoader would be too slow for this training";
  }
  std::string text = finding.cause;
  if (!finding.ranks.empty()) {
    text += (finding.ranks.size() == 1 ? " on rank " : " on ranks ") + ranges_of(finding.ranks);
  }
  if (!finding.cost_ms) return text + ": cost not measured";
  return text + ": " + cost_of_finding(finding, result);
}

std::vector<Block> finding_blocks(const Result& result) {
  std::vector<Block> blocks;
  for (const Finding& finding : findings_of(result)) {
    if (is_all_clear(finding)) continue;
    const std::string ranks = ranks_of_finding(finding, result);
    const std::string cost = cost_of_finding(finding, result);
    add_in_full(blocks,
                fmt::format("{} [{}{}{}]", headline_of(finding, result), finding.cause,
                            ranks.empty() ? "" : " on " + ranks, cost.empty() ? "" : ", " + cost),
                finding);
  }
  return blocks;
}

}  // namespace ddpbench
