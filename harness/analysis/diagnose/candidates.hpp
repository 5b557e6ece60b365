#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/cause.hpp"

namespace ddpbench {

/// A change of configuration that may make a run faster.
struct Candidate {
  std::string name;
  const Cause* cause = nullptr;
  Settings changes;
  /// Why it is not worth an experiment here, if so. `changes` may be empty then.
  std::optional<std::string> pointless;
};

/// What applies to a complete, measured run: its device, workload, data and number of ranks.
std::vector<Candidate> candidates_for(const Result& result);

/// Whether the tuned engine would fuse this run's layers. Otherwise it adds only a CUDA graph,
/// which torch.compile may beat, so its rate is no ceiling.
bool has_ceiling(const Result& result);
/// Null unless a diagnosis measured such a ceiling.
Figure ceiling_rate(const Result& result);

/// What the machine can do at this run's batch and ranks: the tuned engine in mixed precision, on
/// synthetic data. It is no remedy, so it has no name or cause.
Candidate ceiling_for(const Result& result);

}  // namespace ddpbench
