#include "analysis/compare/ratio.hpp"

#include <algorithm>
#include <cmath>

#include "ledger/statistics.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kRepeatsForCertainty = 3;

double welch_margin(const std::vector<double>& a, const std::vector<double>& b, double tails) {
  const auto count_a = static_cast<double>(a.size());
  const auto count_b = static_cast<double>(b.size());
  const double error_a = variance(a) / count_a;
  const double error_b = variance(b) / count_b;
  const double error = error_a + error_b;
  // Equal rates, pooled in another order, can differ by rounding.
  constexpr double kRounding = 1e-12;
  if (error < kRounding * kRounding) return kRounding;
  const double freedom =
      error * error / (error_a * error_a / (count_a - 1) + error_b * error_b / (count_b - 1));
  return student_t(tails, freedom) * std::sqrt(error);
}

}  // namespace

std::optional<Ratio> ratio_of(const Case& baseline, const Case& other, std::size_t family) {
  if (!baseline.comparable() || !other.comparable()) return std::nullopt;
  if (baseline.unit() != other.unit()) return std::nullopt;
  Ratio ratio{.value = other.samples_per_s.value_or(1) / baseline.samples_per_s.value_or(1)};
  const std::vector<double> a = log_rates(baseline);
  const std::vector<double> b = log_rates(other);
  const std::size_t repeats = std::min(a.size(), b.size());
  if (repeats < 2) return ratio;
  const double tails = 0.05 / static_cast<double>(std::max<std::size_t>(1, family));
  const double factor = std::exp(welch_margin(a, b, tails));
  const Interval interval = {ratio.value / factor, ratio.value * factor};
  ratio.ci95 = interval;
  if (repeats < kRepeatsForCertainty) {
    ratio.verdict = Verdict::too_few_repeats;
  } else if (interval[0] > 1) {
    ratio.verdict = Verdict::faster;
  } else {
    ratio.verdict = interval[1] < 1 ? Verdict::slower : Verdict::no_clear_difference;
  }
  return ratio;
}

void RatioSummary::add(const Ratio& ratio) {
  lowest = count == 0 ? ratio.value : std::min(lowest, ratio.value);
  highest = count == 0 ? ratio.value : std::max(highest, ratio.value);
  typical *= std::pow(ratio.value / typical, 1 / static_cast<double>(++count));
  ++verdicts[static_cast<std::size_t>(ratio.verdict)];
}

}  // namespace ddpbench
