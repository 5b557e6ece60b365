#pragma once

#include <string>
#include <vector>

#include "report/compare/report.hpp"

namespace ddpbench {

/// Removes host names, user names, paths and serial numbers from all that a view shows, apart from
/// each result's `origin`, which still protects the file from being overwritten. Figures stay.
void anonymize(std::vector<Input>& inputs);

/// A report in JSON without the `file` of each run, which is that origin.
std::string without_origins(const std::string& json_report);

}  // namespace ddpbench
