#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ddpbench {

/// `diagnose -- COMMAND`: starts the job once for each experiment, prints what they show, and
/// returns the exit code.
int diagnose_job(const std::vector<std::string>& command,
                 const std::optional<std::filesystem::path>& out,
                 const std::optional<std::string>& label, double budget_s);

}  // namespace ddpbench
