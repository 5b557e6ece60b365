#include "analysis/findings/cause.hpp"
#include "analysis/findings/data_wait.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/findings/stalls.hpp"
#include "analysis/findings/watched_job.hpp"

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

Findings detect_loader(const Result& result) {
  Findings findings = detect_data_stalls(result);
  if (const auto starts = epoch_start_finding(result)) {
    for (Finding& costly : keep_costly({*starts}, result)) findings.push_back(std::move(costly));
  }
  return findings;
}

}  // namespace

const Cause kLoaderCause = {
    .name = "loader",
    .headline = "The data loader is too slow",
    .detect = detect_loader,
    .stage = Stage::data,
    .in_prose = "the loader",
    .remedy = "Give the loader more workers and CPU cores, or put the data on a faster disk."};

}  // namespace ddpbench
