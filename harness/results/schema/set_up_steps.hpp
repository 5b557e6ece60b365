#pragma once

namespace ddpbench {

/// Autotuning and DDP's rebuild of its buckets make the first two steps unlike the rest.
inline constexpr int kSetUpSteps = 2;

}  // namespace ddpbench
