#pragma once

#include "results/schema/result.hpp"
#include "results/schema/workload.hpp"

// ddpbench 0.1.0 stored only a workload's name. These functions return what a result stores, and
// fill the gap for results of that version.
namespace ddpbench {

/// The default traits for a job that ran none of our workloads.
WorkloadTraits traits_of(const Result& result);

/// Whether the tuned engine has fused layers for the workload. Without them it adds only a graph.
bool has_fused_layers(const Result& result);

/// Throws InputError if the result has no shape, or a damaged one.
ModelShape shape_of(const Result& result);

}  // namespace ddpbench
