#include <fmt/core.h>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/collectives.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

Findings detect_unexplained_collectives(const Result& result) {
  if (!mixes_waiting_with_transfer(result)) return {};
  Finding finding = new_finding(kUnknownCause, result);
  finding.cost_ms = part_ms(result, Part::allreduce_exposed) + part_ms(result, Part::sync_bn) +
                    part_ms(result, Part::broadcast) + mutual_wait_ms(result);
  finding.evidence = fmt::format(
      "Compute stands still in collectives for {:.1f} ms of each {:.1f} ms step. These traces "
      "cannot tell whether the transfer is slow or another rank is late.",
      *finding.cost_ms, step_ms_of(result));
  finding.remedy = result.ranks.size() == 1 || has_caveat(result, "missing_ranks")
                       ? "Pass the traces of all ranks."
                       : "Look for the rank that stands still least: the others may wait for it. "
                         "`ddpbench allreduce --pairs` tests the links.";
  return keep_costly({finding}, result);
}

}  // namespace

/// Also stalls in a log that the loader cannot explain, which the loader's detector reports.
const Cause kUnknownCause = {
    .name = "unknown",
    .headline = "Time is lost, and this input cannot show why",
    .detect = detect_unexplained_collectives,
    .remedy = "Measure the machine with `ddpbench run`, which times every step of every rank."};

}  // namespace ddpbench
