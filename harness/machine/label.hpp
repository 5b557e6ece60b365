#pragma once

#include <string>
#include <vector>

namespace ddpbench {

/// Where one rank runs. The GPU's fields are empty on a CPU.
struct RankDevice {
  std::string host;
  std::string gpu_id;  ///< Anything that tells the GPUs of one host apart.
  std::string gpu_name;
};

/// "8x A100-SXM4-80GB on node1", or "CPU on node1".
std::string label_for(const std::vector<RankDevice>& ranks);

}  // namespace ddpbench
