#pragma once

#include <string>
#include <string_view>

#include "analysis/findings/cause.hpp"

// What the causes that give advice on a GPU setting share.
namespace ddpbench {

/// Whether the GPUs set the pace. If they wait for the host, no faster kernel helps.
bool gpu_sets_the_pace(const Result& result);

/// Advice to make `changes`, if forward and backward take half of the step or more. `how` says how
/// they run now, such as "in fp32".
Findings advise_on_passes(const Cause& cause, const Result& result, std::string_view how,
                          const Settings& changes);

}  // namespace ddpbench
