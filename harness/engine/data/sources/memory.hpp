#pragma once

#include <filesystem>

namespace ddpbench {

/// The memory that the page cache can use: the kernel's MemAvailable, or the lowest limit of this
/// process's cgroup and its parents if that is less. Infinite when none is known. `system_root`
/// holds proc/ and sys/.
double available_memory_mib(const std::filesystem::path& system_root);

}  // namespace ddpbench
