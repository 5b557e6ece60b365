#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "support/system.hpp"

namespace ddpbench {

/// How this process was started, and where it stands among its peers.
struct Launch {
  std::string launcher = "alone";  ///< alone, mpirun, torchrun or srun
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  bool single_host = true;
  /// MPI_Init may be called. It aborts under srun without PMIx.
  bool has_mpi = false;
  /// Slurm has allocated GPUs on this host, whichever launcher runs inside its job.
  bool was_given_gpus = false;

  /// Where the store listens. With MPI the port is chosen at run time.
  std::optional<std::string> store_host;
  int store_port = 0;
  bool launcher_hosts_store = false;
  /// Keeps a restarted job's keys apart in a store that outlives it.
  std::string attempt;
};

using Environment = std::function<std::optional<std::string>(const char*)>;

/// Launchers nest and their variables are inherited, so every field comes from the innermost:
/// torchrun, then Open MPI, then MPICH's Hydra, then a Slurm step. Throws InputError for variables
/// that make no sense.
Launch detect_launch(const Environment& variable = environment);

/// The first host of a Slurm list such as `gpu[07-09,12],login1`.
std::string first_slurm_host(std::string_view list);

}  // namespace ddpbench
