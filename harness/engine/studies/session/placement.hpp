#pragma once

#include <string>
#include <vector>

#include "engine/dist/job/launch.hpp"

namespace ddpbench {

/// Where one rank runs. The GPU's fields are empty on a CPU.
struct Placement {
  std::string host;
  std::string device;  ///< "cuda:3" or "cpu"
  std::string gpu_uuid;
  std::string gpu_bus_id;
  std::string gpu_name;
};

/// Whether any two ranks have the same GPU. Throws InputError if so without `share_gpu`, or if only
/// some ranks have a GPU.
bool check_placements(const std::vector<Placement>& placements, bool share_gpu);

/// Throws UnsupportedError if Slurm gave the job GPUs, and this rank finds none that works.
/// `more_advice` ends the message.
void require_given_gpus(const Launch& launch, const std::string& more_advice);

/// "8x A100-SXM4-80GB on node1", or "CPU on node1".
std::string default_label(const std::vector<Placement>& placements);

}  // namespace ddpbench
