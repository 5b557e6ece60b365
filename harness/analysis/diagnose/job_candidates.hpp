#pragma once

#include <vector>

#include "analysis/diagnose/candidates.hpp"

namespace ddpbench {

/// The remedies that can be applied to a watched job from outside.
std::vector<Candidate> job_candidates_for(const Result& result);

}  // namespace ddpbench
