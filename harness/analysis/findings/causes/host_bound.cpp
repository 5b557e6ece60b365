#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

Findings detect_host_bound(const Result& result) {
  const std::vector<int> ranks = host_bound_ranks(result);
  if (!computes_on_gpu(result) || ranks.empty()) return {};
  const RankResult& worst = *std::max_element(
      result.ranks.begin(), result.ranks.end(),
      [](const RankResult& a, const RankResult& b) { return host_bound_ms(a) < host_bound_ms(b); });
  Finding finding = new_finding(kHostBoundCause, result);
  finding.ranks = ranks;
  finding.evidence = fmt::format(
      "Rank {}'s GPU ran its kernels as soon as the host launched them in {}: {:.1f} ms of each "
      "{:.1f} ms step.",
      worst.rank, join(worst.host_bound, ", "), host_bound_ms(worst), step_ms_of(result));
  finding.remedy =
      fmt::format("Use a larger batch, which changes the training{}. A faster GPU would not help.",
                  is_tuned(result) ? "" : ", or launch less with CUDA graphs");
  recommend(finding, larger_batch(result, 4));
  return {finding};
}

}  // namespace

const Cause kHostBoundCause = {
    .name = "host_bound",
    .detect = detect_host_bound,
    .stage = Stage::compute,
    .remedy = "Use a larger batch, which changes the training.",
    .why_no_cost = "One run cannot show how much of that the GPU stood idle."};

}  // namespace ddpbench
