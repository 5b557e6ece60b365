#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// A change of configuration that may make a run faster.
struct Candidate {
  std::string name;
  std::string cause;
  Settings changes;
  /// Why it is not worth an experiment here, if so. `changes` may be empty then.
  std::optional<std::string> pointless;
};

/// What applies to a complete, measured run: its device, workload, data and number of ranks.
std::vector<Candidate> candidates_for(const Result& result);

/// What the machine can do at this run's batch and ranks: the tuned engine in mixed precision, on
/// synthetic data. It is no remedy, so it has no name or cause.
Candidate ceiling_for(const Result& result);

/// The same batch several times over, as far as the GPUs' memory seems to allow; or no change.
Settings larger_batch(const Result& result, int factor);

/// Changes as ddpbench's flags, and as they are made in a PyTorch or timm job.
std::string as_flags(const Settings& changes);
std::string as_pytorch(const Settings& changes);
/// Whether training then computes something else, beyond the order of its sums. Decoders round
/// differently, so they count.
bool changes_arithmetic(const Settings& changes);

/// Sets a finding's `flags` and `pytorch`, unless there is no change.
void recommend(Finding& finding, const Settings& changes);

}  // namespace ddpbench
