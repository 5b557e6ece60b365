#pragma once

#include <optional>
#include <string>

#include "config/config.hpp"
#include "dist/job.hpp"
#include "studies/session.hpp"

namespace ddpbench {

/// Lets the meeting's ranks vote on whether a case can run, so that one rank's refusal leaves no
/// peer in a collective. Returns the same answer on all of them: the first refusal, or nothing.
///
/// Resolves `batch_size: max`. With `try_memory`, each rank first takes steps alone.
std::optional<Stop> admit(Session& session, Meeting& meeting, Config& config, bool try_memory);

std::string out_of_memory_message(const Config& config, const Device& device);

}  // namespace ddpbench
