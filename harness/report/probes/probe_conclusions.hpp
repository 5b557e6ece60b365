#pragma once

#include <string>
#include <vector>

#include "results/schema/result.hpp"

// What `allreduce`, `loader` and `predict` found.
namespace ddpbench {

/// Whether a result holds a table of collectives, a loader study or a prediction.
inline bool is_probe(const Result& result) {
  return result.collectives || result.loader_study || result.prediction;
}

/// The conclusion in a few sentences; none for another kind of result.
std::vector<std::string> probe_conclusions(const Result& result);

}  // namespace ddpbench
