#include <fmt/core.h>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/io/workload_migration.hpp"

namespace ddpbench {
namespace {

constexpr double kMostlyCopyShare = 0.9;

/// An idle link slows down by design, so only a busy GPU's link is judged.
bool link_is_degraded(const Result& result, const RankResult& rank) {
  if (!rank.telemetry) return false;
  const Telemetry& seen = *rank.telemetry;
  const GpuInfo model = model_of(result, rank);
  const bool busy = work_ms(rank) + rank.data_copy_ms.value_or(0) >= step_ms_of(result) / 2 &&
                    !traits_of(result).sleeps;
  return busy && ((seen.pcie_generation && seen.pcie_generation < model.max_pcie_generation) ||
                  (seen.pcie_width && seen.pcie_width < model.max_pcie_width));
}

Findings detect_slow_link(const Result& result) {
  if (!has_ledger(result)) return {};
  Finding finding = new_finding(kLinkCause, result);
  finding.ranks.clear();
  const RankResult* worst = nullptr;
  for (const RankResult& rank : result.ranks) {
    // A late batch has to wait for its copy on any link, so the copy must be most of the wait.
    const bool slow_copy = rank.data_copy_ms >= kAlarmShare * step_ms_of(result) &&
                           rank.data_copy_ms >= kMostlyCopyShare * part_ms(rank, Part::data_wait);
    if (!slow_copy && !link_is_degraded(result, rank)) continue;
    finding.ranks.push_back(rank.rank);
    if (worst == nullptr || rank.data_copy_ms > worst->data_copy_ms) worst = &rank;
  }
  if (worst == nullptr) return {};
  finding.cost_ms = worst->data_copy_ms;
  finding.evidence =
      worst->data_copy_ms
          ? fmt::format("Rank {} waited {:.1f} ms a step for the copy of its batch to the GPU.",
                        worst->rank, *worst->data_copy_ms)
          : fmt::format("Rank {} copied no batches, so the cost is not measured.", worst->rank);
  if (link_is_degraded(result, *worst)) {
    const auto name = [](std::optional<int> generation, std::optional<int> width) {
      return fmt::format("Gen{} x{}", generation ? std::to_string(*generation) : "?",
                         width ? std::to_string(*width) : "?");
    };
    const Telemetry seen = worst->telemetry.value_or(Telemetry{});
    const GpuInfo model = model_of(result, *worst);
    finding.evidence += fmt::format(" Under load its PCIe link ran at {} at best, of {}.",
                                    name(seen.pcie_generation, seen.pcie_width),
                                    name(model.max_pcie_generation, model.max_pcie_width));
  }
  return {finding};
}

}  // namespace

const Cause kLinkCause = {
    .name = "link",
    .headline = "The link from the host to a GPU is slow",
    .detect = detect_slow_link,
    .minor_without_cost = true,
    .remedy =
        "Check the slot, the riser and the firmware's PCIe settings, and that the rank runs near "
        "its GPU. `ddpbench allreduce` measures each rank's copies."};

}  // namespace ddpbench
