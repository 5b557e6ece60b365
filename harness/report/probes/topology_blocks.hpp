#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

/// The GPU pairs, the network cards and the NUMA nodes in a sentence each. Nothing for a machine
/// whose topology is not known.
std::vector<std::string> describe_topology(const Machine& machine);

/// The matrix, and those sentences.
Blocks topology_blocks(const Machine& machine);

}  // namespace ddpbench
