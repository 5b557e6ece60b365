#pragma once

#include <filesystem>

#include "results/schema/result.hpp"

namespace ddpbench {

/// Gives a result that has no summary the figures of the steps that every rank wrote to
/// `steps_csv`. Leaves it as it is when there is no such step. Throws as read_steps does.
void summarise_unfinished(Result& result, const std::filesystem::path& steps_csv);

}  // namespace ddpbench
