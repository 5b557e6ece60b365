#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/dist/job/rendezvous.hpp"

namespace ddpbench {

/// Takes the same number of steps on every rank, and returns that number. Unless it is `fixed`,
/// rank 0 calls `more` with the number planned so far, and adds its answer until that is 0.
std::int64_t take_steps(Rendezvous& rendezvous, std::optional<int> fixed,
                        const std::function<void(std::int64_t)>& one_step,
                        const std::function<std::int64_t(std::int64_t)>& more);

}  // namespace ddpbench
