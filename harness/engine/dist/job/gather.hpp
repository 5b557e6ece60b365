#pragma once

#include <string>
#include <vector>

#include "engine/dist/job/rendezvous.hpp"

namespace ddpbench {

/// On rank 0 every rank's text, which may be longer than a value of the store; elsewhere nothing.
/// No rank returns before rank 0 has it all.
std::vector<std::string> gather_on_rank_0(Rendezvous& rendezvous, std::string own);

}  // namespace ddpbench
