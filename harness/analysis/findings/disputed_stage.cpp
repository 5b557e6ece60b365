#include "analysis/findings/disputed_stage.hpp"

#include <algorithm>
#include <map>

#include "analysis/findings/cause.hpp"
#include "analysis/findings/run_facts.hpp"

namespace ddpbench {

std::string stage_in_words(const WaterfallStage& stage) {
  static const std::map<std::string, std::string> words = {
      {"compute", "one device by itself"},
      {"other_ranks", "running beside the other ranks"},
      {"allreduce", "the all-reduce"},
      {"sync_bn", "SyncBatchNorm"},
      {"data", "loading the data"}};
  const auto found = words.find(stage.name);
  return found == words.end() ? stage.name : found->second;
}

const WaterfallStage* disputed_stage(const Result& result) {
  if (!result.diagnosis) return nullptr;
  const WaterfallStage* largest = nullptr;
  double largest_ms = kAlarmShare * step_ms_of(result);
  for (const WaterfallStage& stage : result.diagnosis->waterfall) {
    const double ms = std::max(stage.added_ms, stage.ledger_ms.value_or(0));
    if (stage.name == "compute" || stage.agrees != false || ms < largest_ms) continue;
    largest = &stage;
    largest_ms = ms;
  }
  return largest;
}

}  // namespace ddpbench
