#pragma once

#include "config/config.hpp"
#include "engine/studies/session/session.hpp"
#include "engine/studies/session/survey.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

class Model;

/// What is known of a case before it runs: its configuration, machine, caveats and warnings.
Result describe_case(const Session& session, const Config& config, const Survey& survey);

/// Loader threads for a rank that may use this many cores.
int loader_workers(const Config& config, double usable_cores, bool on_gpu);

/// The warm-up steps that it takes to use up the batches that were loaded during start-up.
int least_warmup_steps(const Config& config);

/// The workload's traits, and the shape of `model` unless that is null.
std::shared_ptr<const WorkloadRecord> record_of(const Config& config, const Model* model);

}  // namespace ddpbench
