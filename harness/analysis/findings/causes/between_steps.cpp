#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

/// Any Python loop needs a fraction of a millisecond for itself.
constexpr double kLeastScriptMs = 1;

Findings detect_slow_script(const Result& result) {
  if (!result.watched || !has_ledger(result)) return {};
  const auto other_ms = [](const RankResult& rank) { return part_ms(rank, Part::other); };
  const RankResult& worst = *std::ranges::max_element(result.ranks, {}, other_ms);
  if (other_ms(worst) < kLeastScriptMs) return {};
  Finding finding = new_finding(kBetweenStepsCause, result);
  finding.ranks.clear();
  for (const RankResult& rank : result.ranks) {
    if (other_ms(rank) >= other_ms(worst) / 2) finding.ranks.push_back(rank.rank);
  }
  finding.cost_ms = other_ms(worst);
  finding.evidence = fmt::format(
      "Rank {} spends {:.1f} ms of each {:.1f} ms step outside of loading, forward, backward and "
      "the optimizer. The ledger shows this as other.",
      worst.rank, other_ms(worst), step_ms_of(result));
  return keep_costly({finding}, result);
}

}  // namespace

const Cause kBetweenStepsCause = {
    .name = "between_steps",
    .headline = "The script's own work between steps is slow",
    .detect = detect_slow_script,
    .in_prose = "the script's own work between steps",
    .remedy =
        "Look at what the loop does after optimizer.step(), such as logging, metrics or a moving "
        "average. Do it less often."};

}  // namespace ddpbench
