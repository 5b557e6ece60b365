#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/collectives.hpp"
#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

std::string describe_exposed_time(const Result& result) {
  const double exposed_ms = part_ms(result, Part::allreduce_exposed);
  const AllReduce transfer = result.allreduce.value_or(AllReduce{});
  if (transfer.bytes_per_step <= 0 || transfer.total_ms <= 0) {
    return fmt::format("The ranks wait for communication for {:.1f} ms of each {:.1f} ms step.",
                       exposed_ms, step_ms_of(result));
  }
  return fmt::format(
      "Reducing {:.4g} MB of gradients takes {:.1f} ms{}, and backward leaves {:.1f} ms of each "
      "{:.1f} ms step exposed.",
      static_cast<double>(transfer.bytes_per_step) / 1e6, transfer.total_ms,
      transfer.bus_gb_per_s ? fmt::format(" (bus bandwidth {:.3g} GB/s)", *transfer.bus_gb_per_s)
                            : "",
      exposed_ms, step_ms_of(result));
}

Findings detect_exposed_allreduce(const Result& result) {
  if (!reduces_gradients(result)) return {};
  return keep_costly({with_mutual_wait(allreduce_finding(result), result)}, result);
}

}  // namespace

const Cause kAllReduceCause = {
    .name = "allreduce",
    .headline = "The all-reduce is too slow",
    .detect = detect_exposed_allreduce,
    .stage = Stage::allreduce,
    .remedy =
        "Check the links with `ddpbench allreduce --pairs`. If they are as fast as they can be, "
        "compress the gradients or accumulate several passes; both change the arithmetic."};

Finding allreduce_finding(const Result& result) {
  const double broadcast_ms = part_ms(result, Part::broadcast);
  Finding finding = new_finding(kAllReduceCause, result);
  finding.cost_ms = std::max(
      0.0, part_ms(result, Part::allreduce_exposed) + broadcast_ms - longest_paused_ms(result));
  finding.evidence = describe_exposed_time(result);
  // Other producers may not time the broadcast at all.
  if (is_own_run(result) || broadcast_ms > 0) {
    finding.evidence += fmt::format(" The buffer broadcast takes {:.1f} ms.", broadcast_ms);
  }
  if (setting_of(result, "grad_compression") == "none") {
    recommend(finding, {{"grad_compression", std::string("fp16")}});
  }
  return finding;
}

}  // namespace ddpbench
