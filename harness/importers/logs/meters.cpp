#include "importers/logs/meters.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ddpbench {
namespace {

constexpr double kRateRounding = 0.005;
constexpr double kLargestBatch = 1e9;

struct Bounds {
  double low;
  double high;
};

/// Whether the first step is printed as 1, which PyTorch's example does in current versions.
bool counts_from_one(std::span<const StepLine> epoch) {
  const StepLine& first = epoch.front();
  if (first.at.step == 1 && first.step_s == first.mean_step_s) return true;
  const std::int64_t interval = print_interval(epoch);
  // A script that prints only a mean does so after each whole interval.
  if (first.covers > 1 && first.at.step == interval) return true;
  return interval > 1 && first.at.step % interval == 1;
}

/// Whether the running means have too few digits to give the time between the first and last line
/// to 0.25%, as with short steps or a few lines from late in an epoch.
bool means_are_coarse(std::span<const StepLine> epoch) {
  const StepLine& first = epoch.front();
  const StepLine& last = epoch.back();
  return first.rounding_s + last.rounding_s >
         0.0025 * (last.total_s.value_or(0) - first.total_s.value_or(0));
}

/// Some scripts never reset their meters, so that the means reach back into earlier epochs. Where
/// lines are one step apart, the totals must grow by the printed step.
bool means_are_of_this_epoch(std::span<const StepLine> epoch) {
  int balance = 0;
  for (std::size_t i = 1; i < epoch.size(); ++i) {
    const StepLine& before = epoch[i - 1];
    const StepLine& line = epoch[i];
    if (line.done != before.done + 1 || !line.step_s || line.covers > 1) continue;
    const double added_s = line.total_s.value_or(0) - before.total_s.value_or(0);
    balance +=
        std::abs(added_s - *line.step_s) <= 3 * line.rounding_s + 0.2 * *line.step_s ? 1 : -1;
  }
  const StepLine& first = epoch.front();
  return balance >= 0 && (first.done > 1 || first.step_s == first.mean_step_s);
}

void refine_from_rates(std::span<StepLine> epoch, double batch) {
  for (StepLine& line : epoch) {
    const double rate = line.rate.value_or(0);
    const double mean_rate = line.mean_rate.value_or(0);
    // An epoch's last batch may be smaller, and then its rates are too.
    if (rate <= 0 || mean_rate <= 0 ||
        std::abs(batch / mean_rate - line.mean_step_s.value_or(0)) > 2 * kTimeRoundingS) {
      continue;
    }
    const double total_s = batch / mean_rate * static_cast<double>(line.done);
    line.step_s = batch / rate;
    line.total_s = total_s;
    line.rounding_s = total_s * kRateRounding / mean_rate;
  }
}

}  // namespace

double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

bool read_epoch_header(Scanner& scan, StepLine& line) {
  std::int64_t epochs = 0;
  return scan.seek("Epoch:") && scan.skip("[") && scan.integer(line.at.epoch) &&
         (!scan.skip("/") || scan.integer(epochs)) && scan.skip("]") && scan.skip("[") &&
         scan.integer(line.at.step) && scan.skip("/") && scan.integer(line.steps_per_epoch) &&
         scan.skip("]");
}

std::int64_t print_interval(std::span<const StepLine> epoch) {
  std::map<std::int64_t, int> counts;
  std::int64_t usual = 0;
  int most = 0;
  for (std::size_t i = 1; i < epoch.size(); ++i) {
    const std::int64_t gap = epoch[i].at.step - epoch[i - 1].at.step - epoch[i].folded.steps;
    if (++counts[gap] > most) {
      most = counts[gap];
      usual = gap;
    }
  }
  return usual;
}

std::optional<std::int64_t> roundest(double low, double high) {
  if (!(low > 0 && high < kLargestBatch)) return std::nullopt;
  for (const double unit : {1024, 256, 128, 100, 64, 50, 32, 16, 10, 8, 4, 2, 1}) {
    const double nearest = std::round((low + high) / 2 / unit) * unit;
    if (nearest >= low && nearest <= high) return std::llround(nearest);
  }
  return std::nullopt;
}

void infer_batch_from_rates(std::span<const StepLine> run, RunFacts& facts) {
  std::vector<Bounds> products;
  std::vector<double> centres;
  const auto add = [&](const Figure& seconds, const Figure& rate) {
    if (!seconds || !rate) return;
    products.push_back({(*seconds - kTimeRoundingS) * (*rate - kRateRounding),
                        (*seconds + kTimeRoundingS) * (*rate + kRateRounding)});
    centres.push_back(*seconds * *rate);
  };
  for (const StepLine& line : run) {
    add(line.step_s, line.rate);
    add(line.mean_step_s, line.mean_rate);
  }
  if (centres.empty()) return;
  // Lines far from the median are short last batches. The others each narrow the range.
  const double centre = lower_median(centres);
  Bounds agreed{0.9 * centre, 1.1 * centre};
  for (const Bounds& product : products) {
    if (product.high < 0.98 * centre || product.low > 1.02 * centre) continue;
    agreed = {std::max(agreed.low, product.low), std::min(agreed.high, product.high)};
  }
  facts.global_batch = roundest(agreed.low, agreed.high);
  if (!facts.global_batch) facts.global_batch = roundest(0.995 * centre, 1.005 * centre);
  facts.batch_inferred = facts.global_batch.has_value();
}

void tally_running_means(std::span<StepLine> epoch, const RunFacts& facts) {
  const std::int64_t uncounted = counts_from_one(epoch) ? 0 : 1;
  for (StepLine& line : epoch) {
    line.done = line.at.step + uncounted;
    const auto done = static_cast<double>(line.done);
    if (line.mean_step_s) line.total_s = *line.mean_step_s * done;
    if (line.mean_data_s) line.total_data_s = *line.mean_data_s * done;
    line.rounding_s = line.data_rounding_s = line.mean_rounding_s * done;
  }
  if (!means_are_of_this_epoch(epoch)) {
    for (StepLine& line : epoch) line.total_s = line.total_data_s = std::nullopt;
  } else if (facts.global_batch && means_are_coarse(epoch)) {
    refine_from_rates(epoch, static_cast<double>(*facts.global_batch));
  }
}

void read_count(std::string_view line, std::string_view marker,
                std::optional<std::int64_t>& count) {
  Scanner scan(line);
  if (std::int64_t value = 0; scan.seek(marker) && scan.integer(value) && value > 0) count = value;
}

void read_setting(std::string_view line, std::string_view marker, const char* key,
                  RunFacts& facts) {
  const std::string_view word = word_after(line, marker);
  if (!word.empty()) facts.config[key] = std::string(word);
}

}  // namespace ddpbench
