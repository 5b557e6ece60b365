#pragma once

#include <filesystem>

#include "results/schema/result.hpp"

namespace ddpbench {

/// Adds the kernel tables from the traces of `watch --profile`, or a warning that says why not.
void add_watched_profile(Result& result, const std::filesystem::path& folder);

}  // namespace ddpbench
