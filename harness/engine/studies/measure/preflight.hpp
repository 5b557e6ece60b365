#pragma once

#include <optional>
#include <string>

#include "config/config.hpp"
#include "engine/dist/job/job.hpp"
#include "engine/studies/session/session.hpp"

namespace ddpbench {

/// Lets the rendezvous's ranks vote on whether a case can run, so that one rank's refusal leaves no
/// peer in a collective. Returns the same answer on all of them: the first refusal, or nothing.
///
/// Resolves `batch_size: max`. With `try_memory`, each rank first takes steps alone.
std::optional<Stop> preflight(Session& session, Rendezvous& rendezvous, Config& config,
                              bool try_memory);

std::string out_of_memory_message(const Config& config, const Device& device);

}  // namespace ddpbench
