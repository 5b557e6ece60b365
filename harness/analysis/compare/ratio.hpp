#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "analysis/compare/cases.hpp"

namespace ddpbench {

/// `faster` and `slower` need 3 or more repeats on each side, and an interval that excludes 1.
enum class Verdict { faster, slower, no_clear_difference, too_few_repeats, single_run };
inline constexpr std::array<std::string_view, 5> kVerdictNames = {
    "faster", "slower", "no clear difference", "too few repeats", "single run"};
constexpr std::string_view name_of(Verdict v) { return kVerdictNames[static_cast<std::size_t>(v)]; }

/// One rate over another.
struct Ratio {
  double value = 1;
  std::optional<Interval> ci95;  ///< From repeats alone: null when a side has a single run.
  Verdict verdict = Verdict::single_run;
};

/// Null unless both cases are comparable and have the same samples.
/// The interval is Welch's, on the logarithms of the rates.
/// It is widened (Bonferroni) so that `family` such intervals all hold together 95% of the time:
/// otherwise a large study would always show some difference by chance.
std::optional<Ratio> ratio_of(const Case& baseline, const Case& other, std::size_t family);

/// The same for the geometric mean over pairs of comparable cases, each with the baseline's first.
Ratio mean_ratio(const std::vector<std::pair<const Case*, const Case*>>& pairs, std::size_t family);

/// A set of ratios in brief.
struct RatioSummary {
  double typical = 1;  ///< The geometric mean.
  double lowest = 1;
  double highest = 1;
  std::size_t count = 0;
  std::array<std::size_t, kVerdictNames.size()> verdicts{};

  void add(const Ratio& ratio);
  std::size_t with(Verdict verdict) const { return verdicts[static_cast<std::size_t>(verdict)]; }
};

}  // namespace ddpbench
