#pragma once

#include <filesystem>
#include <thread>

namespace ddpbench {

/// Writes this host's inventory into a watched job's folder, and samples its GPUs until the thread
/// is destroyed. Does nothing where another process already does that. It never fails.
std::jthread record_host(const std::filesystem::path& folder);

}  // namespace ddpbench
