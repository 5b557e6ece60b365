#include "analysis/compare/ratio.hpp"

#include <algorithm>
#include <cmath>

#include "ledger/statistics.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kRepeatsForCertainty = 3;

/// The error of a sum of means, with Welch and Satterthwaite's degrees of freedom.
class SumOfMeans {
 public:
  void add(const std::vector<double>& values) {
    const auto count = static_cast<double>(values.size());
    const double error = variance(values) / count;
    error_ += error;
    spread_ += error * error / (count - 1);
  }

  double margin(double tails) const {
    // Equal rates, pooled in another order, can differ by rounding.
    constexpr double kRounding = 1e-12;
    if (error_ < kRounding * kRounding) return kRounding;
    return student_t(tails, error_ * error_ / spread_) * std::sqrt(error_);
  }

 private:
  double error_ = 0;
  double spread_ = 0;
};

}  // namespace

std::optional<Ratio> ratio_of(const Case& baseline, const Case& other, std::size_t family) {
  if (!baseline.comparable() || !other.comparable()) return std::nullopt;
  if (!have_same_samples(baseline, other)) return std::nullopt;
  return mean_ratio({{&baseline, &other}}, family);
}

Ratio mean_ratio(const std::vector<std::pair<const Case*, const Case*>>& pairs,
                 std::size_t family) {
  const auto count = static_cast<double>(pairs.size());
  Ratio ratio;
  SumOfMeans sum;
  std::size_t repeats = kRepeatsForCertainty;
  for (const auto& [baseline, other] : pairs) {
    ratio.value *=
        std::pow(other->samples_per_s.value_or(1) / baseline->samples_per_s.value_or(1), 1 / count);
    for (const std::vector<double>& logs : {log_rates(*baseline), log_rates(*other)}) {
      repeats = std::min(repeats, logs.size());
      if (logs.size() > 1) sum.add(logs);
    }
  }
  if (repeats < 2) return ratio;
  const double tails = 0.05 / static_cast<double>(std::max<std::size_t>(1, family));
  const double factor = std::exp(sum.margin(tails) / count);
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
