#include "analysis/findings/cause.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"

namespace ddpbench {
namespace {

/// Where the measurements point to a narrower cause, such as the storage, the finding names that.
Findings detect_data_stalls(const Result& result) {
  const auto stalls = find_stalls(result);
  if (!stalls) return {};
  Finding finding = has_ledger(result) ? explain_data_wait(result, stalls->cost_ms)
                                       : Finding{std::string(stalls->cause->name),
                                                 {},
                                                 stalls->cost_ms,
                                                 stalls->evidence,
                                                 stalls->remedy};
  if (stalls->pytorch) finding.pytorch = stalls->pytorch;
  if (has_cause(finding, kLoaderCause) && !is_own_run(result) && !finding.pytorch) {
    finding.pytorch = "DataLoader(num_workers=...) (timm: --workers)";
  }
  return {finding};
}

}  // namespace

const Cause kLoaderCause = {
    .name = "loader",
    .detect = detect_data_stalls,
    .stage = Stage::data,
    .in_prose = "the loader",
    .remedy = "Give the loader more workers and CPU cores, or put the data on a faster disk."};

}  // namespace ddpbench
