#include "analysis/findings/gpu_findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/remedies.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/io/workload_migration.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr double kThrottledShare = 0.1;
constexpr double kMostlyCopyShare = 0.9;
/// A GPU held by a lowered power limit draws about that much.
constexpr double kPowerSlack = 1.05;

/// The reasons that are faults, in words. A busy GPU at its default power limit is as designed.
std::vector<std::string> throttle_faults(const Telemetry& seen, const GpuInfo& model) {
  const bool lowered = model.power_limit_w && model.default_power_limit_w && seen.power_w &&
                       *model.power_limit_w < 0.99 * *model.default_power_limit_w &&
                       seen.power_w->mean <= kPowerSlack * *model.power_limit_w;
  std::vector<std::string> faults;
  if (!seen.throttled) return faults;
  for (const auto& [reason, share] : *seen.throttled) {
    if (share < kThrottledShare || (reason == "power_cap" && !lowered)) continue;
    faults.push_back(fmt::format("{} in {:.0f}% of the samples", reason, 100 * share));
    if (reason != "power_cap") continue;
    faults.back() +=
        fmt::format(", with the limit lowered from {:.0f} to {:.0f} W",
                    model.default_power_limit_w.value_or(0), model.power_limit_w.value_or(0));
  }
  return faults;
}

std::string describe_clock(const Telemetry& seen, const GpuInfo& model) {
  std::string text;
  if (seen.sm_clock_mhz && model.max_sm_clock_mhz) {
    text += fmt::format(" Its clock averaged {:.0f} of {:.0f} MHz.", seen.sm_clock_mhz->mean,
                        *model.max_sm_clock_mhz);
  }
  if (seen.temperature_c) text += fmt::format(" It reached {:.0f} C.", seen.temperature_c->max);
  return text;
}

std::optional<Finding> throttling(const Result& result) {
  Finding finding{.cause = "throttling",
                  .remedy =
                      "Check the cooling, the power supply and the power limit: nvidia-smi -q -d "
                      "PERFORMANCE,TEMPERATURE,POWER. No setting of the job helps."};
  const RankResult* worst = nullptr;
  Figure unthrottled_ms;
  for (const RankResult& rank : result.ranks) {
    if (!rank.telemetry || throttle_faults(*rank.telemetry, model_of(result, rank)).empty()) {
      unthrottled_ms = std::max(unthrottled_ms, Figure(work_ms(rank)));
      continue;
    }
    finding.ranks.push_back(rank.rank);
    if (worst == nullptr || work_ms(rank) > work_ms(*worst)) worst = &rank;
  }
  if (worst == nullptr) return std::nullopt;
  const Telemetry seen = worst->telemetry.value_or(Telemetry{});
  const GpuInfo model = model_of(result, *worst);
  finding.evidence =
      fmt::format("Rank {}'s GPU was throttled: {}.{}", worst->rank,
                  join(throttle_faults(seen, model), "; "), describe_clock(seen, model));
  if (unthrottled_ms) {
    finding.cost_ms = std::max(0.0, work_ms(*worst) - *unthrottled_ms);
    finding.evidence +=
        fmt::format(" Its work took {:.1f} ms a step, and at most {:.1f} elsewhere.",
                    work_ms(*worst), *unthrottled_ms);
  } else if (seen.sm_clock_mhz && model.max_sm_clock_mhz > 0) {
    const double slowed = 1 - seen.sm_clock_mhz->mean / model.max_sm_clock_mhz.value_or(1);
    finding.cost_ms = work_ms(*worst) * std::max(0.0, slowed);
    finding.evidence +=
        " The cost is an upper estimate: it takes all work to scale with the clock.";
  }
  return finding;
}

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

std::optional<Finding> link(const Result& result) {
  Finding finding{.cause = "link",
                  .remedy =
                      "Check the slot, the riser and the firmware's PCIe settings, and that the "
                      "rank runs near its GPU. `ddpbench allreduce` measures each rank's copies."};
  const RankResult* worst = nullptr;
  for (const RankResult& rank : result.ranks) {
    // A batch that comes late exposes its copy on any link.
    const bool slow_copy = rank.data_copy_ms >= kAlarmShare * step_ms_of(result) &&
                           rank.data_copy_ms >= kMostlyCopyShare * part_ms(rank, Part::data_wait);
    if (!slow_copy && !link_is_degraded(result, rank)) continue;
    finding.ranks.push_back(rank.rank);
    if (worst == nullptr || rank.data_copy_ms > worst->data_copy_ms) worst = &rank;
  }
  if (worst == nullptr) return std::nullopt;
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
  return finding;
}

Finding host_bound(const Result& result, const std::vector<int>& ranks) {
  const RankResult& worst = *std::max_element(
      result.ranks.begin(), result.ranks.end(),
      [](const RankResult& a, const RankResult& b) { return host_bound_ms(a) < host_bound_ms(b); });
  Finding finding{
      .cause = "host_bound",
      .ranks = ranks,
      .evidence = fmt::format(
          "Rank {}'s GPU ran its kernels as soon as the host launched them in {}: {:.1f} ms of "
          "each {:.1f} ms step. One run cannot show how much of that the GPU stood idle.",
          worst.rank, join(worst.host_bound, ", "), host_bound_ms(worst), step_ms_of(result)),
      .remedy = fmt::format(
          "Use a larger batch, which changes the training{}. A faster GPU would not help.",
          is_tuned(result) ? "" : ", or launch less with CUDA graphs")};
  recommend(finding, larger_batch(result, 4));
  return finding;
}

/// The optimizer's time does not grow with the batch.
std::optional<Finding> batch_size(const Result& result) {
  const double optimizer_ms = part_ms(result, Part::optimizer);
  const Settings changes = larger_batch(result, 2);
  if (optimizer_ms < kAlarmShare * step_ms_of(result) || changes.empty()) return std::nullopt;
  Finding finding = setting_finding(result, "batch_size");
  finding.cost_ms = optimizer_ms;
  finding.evidence = fmt::format(
      "The optimizer takes {:.1f} ms of each {:.1f} ms step, however few images the step has.",
      optimizer_ms, step_ms_of(result));
  recommend(finding, changes);
  return finding;
}

}  // namespace

Finding setting_finding(const Result& result, const std::string& cause) {
  Finding finding{.cause = cause, .ranks = all_ranks(result)};
  if (cause == "precision") {
    finding.remedy = "Train in mixed precision, which changes the arithmetic.";
  } else if (cause == "layout") {
    finding.remedy = "Keep weights and activations in channels-last order.";
  } else {
    finding.remedy = "Use a larger batch, which changes the training.";
  }
  return finding;
}

std::vector<Finding> hardware_findings(const Result& result) {
  std::vector<Finding> findings;
  for (const auto& finding : {throttling(result), link(result)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

std::vector<Finding> setting_findings(const Result& result) {
  if (!on_gpu(result) || traits_of(result).sleeps) return {};
  if (const auto ranks = host_bound_ranks(result); !ranks.empty()) {
    return {host_bound(result, ranks)};
  }
  std::vector<Finding> findings;
  if (const auto finding = batch_size(result)) findings.push_back(*finding);
  const double passes_ms = part_ms(result, Part::forward) + part_ms(result, Part::backward);
  if (passes_ms < step_ms_of(result) / 2) return findings;
  const auto add = [&](const char* cause, const std::string& how, const Settings& changes) {
    Finding& finding = findings.emplace_back(setting_finding(result, cause));
    finding.evidence = fmt::format(
        "Forward and backward take {:.1f} ms of each {:.1f} ms step, {}. One run cannot measure "
        "what another {} would gain.",
        passes_ms, step_ms_of(result), how, cause);
    recommend(finding, changes);
  };
  const std::string precision = result.precision_effective.value_or("");
  if (could_mix_precision(result)) {
    add("precision", "in " + precision, {{"precision", std::string("fp16")}});
  }
  // Channels-last serves tensor cores; without them it may be slower.
  if (setting_of(result, "channels_last") == "false" && precision != "fp32" &&
      precision != "fp64" && traits_of(result).suits_channels_last) {
    add("layout", "in NCHW order, which cuDNN transposes for the tensor cores",
        {{"channels_last", true}});
  }
  return findings;
}

}  // namespace ddpbench
