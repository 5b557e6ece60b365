#pragma once

#include <string>
#include <vector>

#include "analysis/compare/hardware_rates.hpp"
#include "results/schema/result.hpp"

// What `allreduce`, `loader` and `predict` found.
namespace ddpbench {

/// Whether a result holds a table of collectives, a loader study, a prediction or only the
/// rates of the hardware.
inline bool is_probe(const Result& result) {
  return result.collectives || result.loader_study || result.prediction || is_hardware_test(result);
}

/// The conclusion in a few sentences; none for another kind of result.
std::vector<std::string> probe_conclusions(const Result& result);

}  // namespace ddpbench
