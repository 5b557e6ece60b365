#include "engine/studies/session/software.hpp"

#include "engine/dist/job/mpi_world.hpp"
#include "engine/studies/session/source_digest.hpp"

namespace ddpbench {

Software with_mpi_and_source(Software versions) {
  versions["mpi"] = mpi::library_version();
  versions["ddpbench_source"] = source_digest();
  return versions;
}

}  // namespace ddpbench
