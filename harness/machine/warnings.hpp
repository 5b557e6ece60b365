#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/schema/machine.hpp"

namespace ddpbench {

/// In place of the launcher, when ddpbench bound the ranks itself.
inline constexpr const char* kOwnBinding = "bind_cores";

/// Says so when a rank is bound to so few cores that its loader starves, while others that the job
/// could use are idle. `launcher` is "mpirun", "srun", "torchrun" or "alone", and picks the remedy.
/// `host.ranks` must have been through share_cpus.
std::optional<std::string> binding_warning(const HostInfo& host, std::string_view launcher);

/// What looks wrong in an inventory, apart from binding. Each gives symptom, cause and remedy.
std::vector<std::string> machine_warnings(const Machine& machine);

}  // namespace ddpbench
