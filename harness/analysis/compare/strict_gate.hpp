#pragma once

#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

// What `compare --strict` adds to the gate.
namespace ddpbench {

/// The settings in which a pair differs, such as "batch_size (256 against 128)". Paths and software
/// versions are no settings, and one that a side does not record is not counted.
std::vector<std::string> unlike_settings(const Pair& pair);

/// Why the runs cannot show on which side of the limit a pair lies. Empty if they can.
std::string why_undecided(const Pair& pair, double max_slowdown_percent);

}  // namespace ddpbench
