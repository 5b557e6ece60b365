#include "analysis/findings/cause.hpp"
#include "analysis/findings/gpu_settings.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {
namespace {

Findings detect_eager_transformer(const Result& result) {
  if (!is_transformer(result)) return {};
  Findings findings =
      advise_on_passes(kEagerModeCause, result,
                       "in eager mode, where each norm, activation and cast is a kernel", {});
  for (Finding& finding : findings) finding.pytorch = "model = torch.compile(model)";
  return findings;
}

}  // namespace

const Cause kEagerModeCause = {
    .name = "eager_mode",
    .headline = "The model is not compiled",
    .detect = detect_eager_transformer,
    .advice = true,
    .minor_without_cost = true,
    .remedy =
        "This rate is not the machine's limit. Compile the model, which fuses those kernels. "
        "`python -m ddpbench.train`, with and without --compile, measures the gain.",
    .why_no_cost = "ddpbench's own engine cannot measure what compiling would gain."};

}  // namespace ddpbench
