#pragma once

#include <string>

#include "results/schema/machine.hpp"

namespace ddpbench {

/// A line for ddpbench, then one for each library, as "name version".
std::string version_text();

/// LibTorch, MPI and NVIDIA's libraries as they were loaded, and the digest of our sources; empty
/// in a build that only reads.
Software measuring_libraries();

}  // namespace ddpbench
