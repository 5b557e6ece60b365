#pragma once

#include "config/config.hpp"
#include "engine/studies/session/session.hpp"
#include "engine/studies/session/survey.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What is known of a case before it runs: its configuration, machine, caveats and warnings.
Result describe_case(const Session& session, const Config& config, const Survey& survey);

/// Loader threads for a rank that may use this many cores.
int loader_workers(const Config& config, double usable_cores, bool on_gpu);

/// Warm-up steps after which the batches that were loaded during start-up are long gone.
int steps_to_turn_queue_over(const Config& config);

}  // namespace ddpbench
