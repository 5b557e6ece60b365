#pragma once

#include <functional>

#include "engine/studies/measure/measure.hpp"

namespace ddpbench {

/// One of a launch's several cases. Every launched rank calls this: those beyond the case's world
/// size stay idle, and all return together.
void launch_case(Session& session, const CaseRequest& request);

/// Runs `work` without the algorithms that cuDNN chose earlier, and forgets those that it chooses.
void with_fresh_autotuning(Session& session, const std::function<void()>& work);

}  // namespace ddpbench
