#pragma once

#include <cstdint>

#include "engine/studies/measure/training.hpp"

namespace ddpbench {

class Feed;

/// Takes the steps that `timers` and `profile` ask for, and adds what they show to the result.
/// Every rank calls this once the measured steps have been recorded.
void take_extra_steps(const Training& training, Feed& feed, std::int64_t measured_steps);

}  // namespace ddpbench
