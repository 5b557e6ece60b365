#pragma once

#include <filesystem>
#include <optional>

#include "results/schema/machine.hpp"

namespace ddpbench {

class Nvml;
class SystemFiles;

/// Everything about this host but `ranks`. Cores, threads and NUMA nodes are those that the
/// container or job allocation may use. Of the environment, only NCCL_* and TORCH_NCCL_* are kept.
HostInfo inspect_host(const std::optional<std::filesystem::path>& data_folder);

HostInfo inspect_host(const std::optional<std::filesystem::path>& data_folder,
                      const SystemFiles& files, const Nvml& nvml);

}  // namespace ddpbench
