#pragma once

#include "results/schema/result.hpp"

// Why a measured run waits for data. The result must have a summary and ranks.
namespace ddpbench {

/// What the job loses per step to batches that were not ready, without copies and pauses.
double data_wait_cost_ms(const Result& result);

/// The part of that cost which one rank causes, by waiting longer than the best-fed rank.
double uneven_data_wait_ms(const Result& result);

/// A finding of `loader`, `storage` or `cpu_binding` for that cost.
Finding explain_data_wait(const Result& result, double cost_ms);

/// Workers enough to end the wait, as far as there are cores for them; or no change.
Settings more_workers(const Result& result, double cost_ms);

}  // namespace ddpbench
