#pragma once

#include <string>

#include "results/schema/result.hpp"

namespace ddpbench {

/// The same batch several times over, as far as the GPUs' memory seems to allow; or no change.
Settings larger_batch(const Result& result, int factor);

/// Changes as ddpbench's flags, and as they are made in a PyTorch or timm job.
std::string as_flags(const Settings& changes);
std::string as_pytorch(const Settings& changes);
/// The same in a few words, for a watched job: "num_workers=16, pin_memory=True".
std::string as_job_settings(const Settings& changes);
/// Whether training then computes something else, beyond the order of its sums. Decoders round
/// differently, so they count.
bool changes_arithmetic(const Settings& changes);

/// Sets a finding's `flags` and `pytorch`, unless there is no change.
void recommend(Finding& finding, const Settings& changes);

}  // namespace ddpbench
