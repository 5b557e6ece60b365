#pragma once

#include <optional>
#include <string>

#include "importers/logs/log_lines.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

struct Failure {
  Status status = Status::failed;  ///< Or `interrupted`, when the user or scheduler stopped it.
  std::string error;
};

/// The first sign in `lines` that the job died. Running out of memory comes before other signs, as
/// the other ranks' errors follow from it. Warnings and errors that Python ignored do not count.
std::optional<Failure> find_failure(LogLines lines);

/// Sets the status and error; a result without a failure is complete.
void record_ending(const std::optional<Failure>& failure, Result& result);

}  // namespace ddpbench
