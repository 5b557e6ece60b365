#pragma once

#include <filesystem>
#include <functional>

#include "results/schema/parts.hpp"

namespace ddpbench {

/// Passes each row of a steps.csv to `take`, in constant memory. Columns are found by name, and an
/// empty cell or absent part is null. A last row that a killed run left incomplete is dropped.
/// Throws InputError, with the file and line, for other damage.
void read_steps(const std::filesystem::path& steps_csv,
                const std::function<void(const StepRow&)>& take);

}  // namespace ddpbench
