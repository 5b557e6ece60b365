#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

double mean(std::span<const double> values);
/// The sample variance (divisor n - 1) of two or more values.
double variance(std::span<const double> values);
/// `share` from 0 to 1, interpolating between the neighbours in `sorted`.
double percentile(std::span<const double> sorted, double share);
/// The t that Student's distribution exceeds in size with probability `tails`.
double student_t(double tails, double degrees_of_freedom);
/// The half-width, in standard errors, of Student's two-sided 95% interval.
inline double student_t95(double degrees_of_freedom) { return student_t(0.05, degrees_of_freedom); }

/// All null for no steps.
StepTimes describe_steps(std::span<const double> step_ms);

/// The median step in each fifth of a run. Empty for too few steps to show a trend.
std::vector<double> medians_by_fifth(const std::vector<double>& step_ms);

/// A 95% interval of images per second from up to 10 blocks of consecutive steps, as neighbouring
/// steps are correlated. Null for fewer than 6 steps, or steps too uneven to bound the rate.
/// Where the steps repeat a pattern of `round` steps, each block holds whole rounds.
std::optional<std::array<double, 2>> throughput_interval(std::span<const double> step_ms,
                                                         double images_per_step,
                                                         std::size_t round = 1);

}  // namespace ddpbench
