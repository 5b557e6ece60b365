#include "ledger/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace ddpbench {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return squares / static_cast<double>(values.size() - 1);
}

double percentile(std::span<const double> sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const auto above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

double student_t(double tails, double degrees_of_freedom) {
  const boost::math::students_t distribution(std::max(1.0, degrees_of_freedom));
  return quantile(complement(distribution, tails / 2));
}

StepTimes describe_steps(std::span<const double> step_ms) {
  if (step_ms.empty()) return {};
  std::vector<double> sorted(step_ms.begin(), step_ms.end());
  std::sort(sorted.begin(), sorted.end());
  return {.mean = mean(step_ms),
          .p50 = percentile(sorted, 0.50),
          .p95 = percentile(sorted, 0.95),
          .p99 = percentile(sorted, 0.99),
          .max = sorted.back()};
}

std::vector<double> medians_by_fifth(const std::vector<double>& step_ms) {
  constexpr std::size_t kParts = 5;
  constexpr std::size_t kFewestInEach = 3;
  std::vector<double> medians;
  for (std::size_t i = 0; i < kParts && step_ms.size() >= kParts * kFewestInEach; ++i) {
    const auto part =
        std::span(step_ms).subspan(i * step_ms.size() / kParts, step_ms.size() / kParts);
    medians.push_back(describe_steps(part).p50.value_or(0));
  }
  return medians;
}

std::optional<std::array<double, 2>> throughput_interval(std::span<const double> step_ms,
                                                         double images_per_step,
                                                         std::size_t round) {
  constexpr std::size_t kFewestBlocks = 3;
  if (round < 1 || step_ms.size() < kFewestBlocks * round) round = 1;
  const std::size_t rounds = step_ms.size() / round;
  const std::size_t blocks = std::min({std::size_t{10}, rounds, step_ms.size() / 2});
  if (blocks < kFewestBlocks) return std::nullopt;
  const auto start_of = [&](std::size_t block) { return block * rounds / blocks * round; };
  std::vector<double> block_means;
  for (std::size_t i = 0; i < blocks; ++i) {
    block_means.push_back(mean(step_ms.subspan(start_of(i), start_of(i + 1) - start_of(i))));
  }
  const auto count = static_cast<double>(blocks);
  const double centre = mean(step_ms);
  // The steps of an unfinished round shift the mean by an amount that no block shows.
  const double shift = std::abs(centre - mean(step_ms.first(start_of(blocks))));
  const double margin = student_t95(count - 1) * std::sqrt(variance(block_means) / count) + shift;
  if (margin >= centre) return std::nullopt;
  return std::array{1000 * images_per_step / (centre + margin),
                    1000 * images_per_step / (centre - margin)};
}

}  // namespace ddpbench
