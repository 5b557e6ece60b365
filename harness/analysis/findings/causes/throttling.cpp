#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr double kThrottledShare = 0.1;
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

Findings detect_throttling(const Result& result) {
  if (!has_ledger(result)) return {};
  Finding finding = new_finding(kThrottlingCause, result);
  finding.ranks.clear();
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
  if (worst == nullptr) return {};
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
  return {finding};
}

}  // namespace

const Cause kThrottlingCause = {
    .name = "throttling",
    .headline = "A GPU is throttled",
    .detect = detect_throttling,
    .stage = Stage::other_ranks,
    .remedy =
        "Check the cooling, the power supply and the power limit: nvidia-smi -q -d "
        "PERFORMANCE,TEMPERATURE,POWER. No setting of the job helps."};

}  // namespace ddpbench
