#pragma once

#include "results/schema/machine.hpp"

namespace ddpbench {

/// Adds MPI's version and the digest of our sources, which no device knows.
Software with_mpi_and_source(Software versions);

}  // namespace ddpbench
