#include "analysis/fleet/spread.hpp"

#include <algorithm>
#include <cmath>

#include "ledger/statistics.hpp"

namespace ddpbench {

double median_value(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return percentile(values, 0.5);
}

double robust_spread(const std::vector<double>& values) {
  const double middle = median_value(values);
  std::vector<double> distances;
  distances.reserve(values.size());
  for (const double value : values) distances.push_back(std::abs(value - middle));
  // The median distance alone is too noisy for 30 values, so it only says which ones to keep.
  constexpr double kDeviationsPerMedianDistance = 1.4826;
  const double farthest = 3 * kDeviationsPerMedianDistance * median_value(distances);
  double squares = 0;
  double count = 0;
  for (const double distance : distances) {
    if (distance > farthest) continue;
    squares += distance * distance;
    ++count;
  }
  return std::sqrt(squares / std::max(1.0, count - 1));
}

}  // namespace ddpbench
