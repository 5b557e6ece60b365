#pragma once

#include <vector>

// The middle and the spread of values among which a few may be far off.
namespace ddpbench {

/// Of one value or more.
double median_value(std::vector<double> values);

/// The standard deviation about the median of two values or more, without the outliers.
double robust_spread(const std::vector<double>& values);

}  // namespace ddpbench
