#pragma once

#include <string>

#include "engine/dist/job/launch.hpp"

namespace ddpbench::mpi {

/// Throws std::runtime_error, with MPI's message, unless the status is MPI_SUCCESS.
void check(int status);

/// Throws InputError if MPI's world is not the launcher's, as under another MPI's launcher.
void start(const Launch& launch);
void finish();

/// Sends a byte to the next rank and receives one from the rank before. It blocks for ever if one
/// of the two cannot be reached.
void greet_neighbours(const Launch& launch);
/// What to try when MPI carries no message between hosts.
std::string interface_advice();

/// Rank 0's text.
std::string broadcast(std::string text);

/// The mpirun that was installed with the library in use, as in a conda environment that is not
/// active, or else the one on PATH.
std::string launcher();

/// "Open MPI v4.1.6". It works before start().
std::string library_version();

}  // namespace ddpbench::mpi
