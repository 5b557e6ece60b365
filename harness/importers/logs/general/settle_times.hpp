#pragma once

#include <string>
#include <vector>

#include "importers/logs/general/step_series.hpp"

namespace ddpbench {

/// Works out from its values whether a series' time field holds one step's time, the time since the
/// line before or a running clock, and in which unit. Then converts the lines to seconds, and
/// corrects `series.names`. Returns what it had to assume, as warnings. Throws InputError, without
/// the file's name, where two readings fit.
std::vector<std::string> settle_times(StepSeries& series, const FieldNames& named);

}  // namespace ddpbench
