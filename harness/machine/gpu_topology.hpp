#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/schema/machine.hpp"

// What a host's matrix from `nvidia-smi topo -m` shows.
namespace ddpbench {

/// How many pairs of GPUs have each kind of path, such as NV4 or SYS.
std::map<std::string, int> count_gpu_paths(const HostInfo& host);

/// For each network card, the GPUs that reach it without passing through a CPU.
std::map<std::string, std::vector<std::string>> gpus_near_cards(const HostInfo& host);

/// What in the topology slows collectives down. Each gives symptom, cause and remedy.
std::vector<std::string> topology_warnings(const HostInfo& host);

}  // namespace ddpbench
