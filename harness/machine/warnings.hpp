#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "results/schema/machine.hpp"

namespace ddpbench {

/// In place of the launcher, when ddpbench bound the ranks itself.
inline constexpr const char* kOwnBinding = "bind_cores";

/// Says so when a rank is bound to so few cores that its loader starves, while others that the job
/// could use are idle. `launcher` is "mpirun", "srun", "torchrun" or "alone", and picks the remedy.
/// `host.ranks` must have been through share_cpus.
std::optional<std::string> binding_warning(const HostInfo& host, std::string_view launcher);

/// The host's name and the PCI bus id of each GPU that a job uses.
using GpusInUse = std::set<std::pair<std::string, std::string>>;

/// What looks wrong in an inventory, apart from binding. Each gives symptom, cause and remedy. An
/// inventory lists GPUs whatever CUDA_VISIBLE_DEVICES says, so a job must name those that it uses.
std::vector<std::string> machine_warnings(const Machine& machine,
                                          const std::optional<GpusInUse>& in_use = std::nullopt);

}  // namespace ddpbench
