#pragma once

#include "analysis/diagnose/experiments.hpp"

namespace ddpbench {

/// The baseline's findings with the costs that the experiments measured, and the findings that only
/// the experiments show. `diagnosed` is the baseline's result with its diagnosis.
Findings measured_findings(const Result& diagnosed, const Outcomes& outcomes);

}  // namespace ddpbench
