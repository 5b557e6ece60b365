#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

/// Every job must update its weights, so a tenth of the step is not yet unusual.
constexpr double kLeastOptimizerShare = 0.25;
/// Python needs about this long for the smallest update.
constexpr double kLeastOptimizerMs = 1;

Findings detect_costly_optimizer(const Result& result) {
  if (!result.watched || !has_ledger(result)) return {};
  // What one rank spends beyond the others counts as a straggler's cost.
  const auto optimizer_ms = [](const RankResult& rank) { return part_ms(rank, Part::optimizer); };
  const double least_ms = optimizer_ms(*std::ranges::min_element(result.ranks, {}, optimizer_ms));
  if (least_ms < std::max(kLeastOptimizerMs, kLeastOptimizerShare * step_ms_of(result))) return {};
  Finding finding = new_finding(kOptimizerCause, result);
  finding.cost_ms = least_ms;
  finding.evidence = fmt::format(
      "{:.1f} ms of each {:.1f} ms step pass between the end of backward() and the end of "
      "optimizer.step().",
      least_ms, step_ms_of(result));
  finding.pytorch = "torch.optim.AdamW(..., fused=True), or the same for your optimizer";
  return {finding};
}

}  // namespace

const Cause kOptimizerCause = {
    .name = "optimizer",
    .headline = "Updating the weights is slow",
    .detect = detect_costly_optimizer,
    .advice = true,
    .in_prose = "the update of the weights",
    .remedy =
        "Look at what the loop does between those two calls, such as clipping or logging each "
        "gradient. If the optimizer is not fused yet, use its fused form."};

}  // namespace ddpbench
