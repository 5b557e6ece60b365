#include "analysis/findings/cause.hpp"
#include "analysis/findings/gpu_settings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "results/io/workload_migration.hpp"

namespace ddpbench {
namespace {

Findings detect_nchw_layout(const Result& result) {
  const std::string precision = result.precision_effective.value_or("");
  // Channels-last serves tensor cores; without them it may be slower.
  if (setting_of(result, "channels_last") != "false" || precision == "fp32" ||
      precision == "fp64" || !traits_of(result).suits_channels_last) {
    return {};
  }
  return advise_on_passes(kLayoutCause, result,
                          "in NCHW order, which cuDNN transposes for the tensor cores",
                          {{"channels_last", true}});
}

}  // namespace

const Cause kLayoutCause = {
    .name = "layout",
    .headline = "Channels-last is off",
    .detect = detect_nchw_layout,
    .stage = Stage::compute,
    .advice = true,
    .remedy = "Keep weights and activations in channels-last order.",
    .why_no_cost = "One run cannot measure what another layout would gain."};

}  // namespace ddpbench
