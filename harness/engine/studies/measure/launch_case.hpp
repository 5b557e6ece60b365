#pragma once

#include "engine/studies/measure/measure.hpp"

namespace ddpbench {

/// Whether a case reuses the algorithms that cuDNN chose for earlier cases of its shape.
enum class Autotuning { shared, afresh };

/// One of a launch's several cases. Every launched rank calls this: those beyond the case's world
/// size stay idle, and all return together.
void launch_case(Session& session, const CaseRequest& request, Autotuning autotuning);

}  // namespace ddpbench
