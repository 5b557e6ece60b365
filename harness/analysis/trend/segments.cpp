#include "analysis/trend/segments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "analysis/fleet/spread.hpp"

namespace ddpbench {
namespace {

/// On fewer values, a slope cannot be told from a step.
constexpr std::size_t kShortestSlope = 5;

/// Least squares over values at positions 0, 1, 2, ...
class LineSums {
 public:
  void add(double value) {
    sum_ += value;
    squares_ += value * value;
    products_ += count_ * value;
    ++count_;
  }
  double mean() const { return sum_ / count_; }
  double slope() const { return covariation() / (count_ * (count_ * count_ - 1) / 12); }
  double error_of_level() const { return squares_ - sum_ * mean(); }
  double gain_of_slope() const { return slope() * covariation(); }

 private:
  double covariation() const { return products_ - sum_ * (count_ - 1) / 2; }

  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double products_ = 0;
};

/// From the differences between neighbours, which neither a drift nor a few steps disturb.
double noise_of_series(const std::vector<double>& values) {
  std::vector<double> differences;
  for (std::size_t i = 1; i < values.size(); ++i) differences.push_back(values[i] - values[i - 1]);
  return robust_spread(differences) / std::numbers::sqrt2;
}

std::vector<std::size_t> remove_outliers(std::vector<double>& values, double noise) {
  constexpr double kFarDeviations = 5;
  std::vector<std::size_t> outliers;
  for (std::size_t i = 1; i + 1 < values.size(); ++i) {
    const double nearest = median_value({values[i - 1], values[i], values[i + 1]});
    if (std::abs(values[i] - nearest) <= kFarDeviations * noise) continue;
    values[i] = nearest;
    outliers.push_back(i);
  }
  return outliers;
}

}  // namespace

SeriesFit fit_segments(std::vector<double> values, double least_noise) {
  SeriesFit fit{.noise = std::max(least_noise, noise_of_series(values))};
  fit.outliers = remove_outliers(values, fit.noise);
  // Optimal partitioning (Jackson et al., 2005), with penalties above the Bayesian information
  // criterion's, as the noise is itself estimated from these few values.
  const double variance = fit.noise * fit.noise;
  const double length = std::log(static_cast<double>(values.size()));
  const double segment_penalty = (3 * length + 8) * variance;
  const double slope_penalty = (2 * length + 4) * variance;
  std::vector<double> cost(values.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<FittedSegment> ending_at(values.size());
  cost[0] = 0;
  for (std::size_t first = 0; first < values.size(); ++first) {
    LineSums sums;
    for (std::size_t last = first; last < values.size(); ++last) {
      sums.add(values[last]);
      const double gain = last - first + 1 < kShortestSlope
                              ? 0
                              : std::max(0.0, sums.gain_of_slope() - slope_penalty);
      const double total = cost[first] + segment_penalty + sums.error_of_level() - gain;
      if (total >= cost[last + 1]) continue;
      cost[last + 1] = total;
      const double half = gain > 0 ? sums.slope() * static_cast<double>(last - first) / 2 : 0;
      ending_at[last] = {first, last, sums.mean() - half, sums.mean() + half};
    }
  }
  for (std::size_t end = values.size(); end > 0; end = ending_at[end - 1].first)
    fit.segments.push_back(ending_at[end - 1]);
  std::reverse(fit.segments.begin(), fit.segments.end());
  return fit;
}

}  // namespace ddpbench
