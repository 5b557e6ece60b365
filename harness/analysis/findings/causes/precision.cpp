#include "analysis/findings/cause.hpp"
#include "analysis/findings/gpu_settings.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

Findings detect_full_precision(const Result& result) {
  if (!could_mix_precision(result)) return {};
  return advise_on_passes(kPrecisionCause, result, "in " + result.precision_effective.value_or(""),
                          {{"precision", std::string("fp16")}});
}

}  // namespace

const Cause kPrecisionCause = {
    .name = "precision",
    .headline = "Mixed precision is off",
    .detect = detect_full_precision,
    .stage = Stage::compute,
    .advice = true,
    .remedy = "Train in mixed precision, which changes the arithmetic.",
    .why_no_cost = "One run cannot measure what another precision would gain."};

}  // namespace ddpbench
