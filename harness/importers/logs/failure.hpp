#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "importers/logs/log_lines.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

struct Failure {
  Status status = Status::failed;  ///< Or `interrupted`, when the user or scheduler stopped it.
  std::string error;
};

/// Whether find_failure needs this line.
bool tells_of_ending(std::string_view text);

/// The first sign in `lines` that the job died. Running out of memory comes before other signs, as
/// the other ranks' errors follow from it. Warnings, errors that Python ignored, and errors after
/// the script's closing line do not count.
std::optional<Failure> find_failure(LogLines lines);

/// Sets the status and error; a result without a failure is complete.
void record_ending(const std::optional<Failure>& failure, Result& result);

}  // namespace ddpbench
