#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/dist/job/launch.hpp"

namespace ddpbench {
class Transport;
}

namespace ddpbench::mpi {

/// Throws InputError if MPI's world is not the launcher's, as under another MPI's launcher.
void start(const Launch& launch);
void finish();

/// Rank 0's text.
std::string broadcast(std::string text);

/// Collectives among these ranks, which all call this. They yield the core while they
/// wait. MPI may be used by one thread at a time.
std::unique_ptr<Transport> make_transport(const std::vector<int>& ranks);

/// The mpirun that was installed with the library in use, as in a conda environment that is not
/// active, or else the one on PATH.
std::string launcher();

/// "Open MPI v4.1.6"; needs no start.
std::string library_version();

}  // namespace ddpbench::mpi
