#pragma once

#include <vector>

#include "results/schema/diagnosis.hpp"

// `diagnose` may try several numbers of workers, but it advises only one.
namespace ddpbench {

/// Where gains differ only in their workers, keeps the one with the fewest that is within the noise
/// of the fastest. It takes the fastest one's place.
std::vector<Remedy> with_fewest_workers(const Diagnosis& diagnosis);

/// The best gain first, then the gains of single remedies that do not name other workers than it.
std::vector<Remedy> changes_to_make(const Diagnosis& diagnosis);

}  // namespace ddpbench
