#include "studies/software.hpp"

#include "dist/mpi_world.hpp"
#include "studies/source_digest.hpp"

namespace ddpbench {

Software with_mpi_and_source(Software versions) {
  versions["mpi"] = mpi::library_version();
  versions["ddpbench_source"] = source_digest();
  return versions;
}

}  // namespace ddpbench
