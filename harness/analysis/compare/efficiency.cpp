#include "analysis/compare/efficiency.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ddpbench {
namespace {

bool is_real_training(const Case& measured) {
  return measured.comparable() && !measured.has_caveat("timed_workload") &&
         !measured.has_caveat("injected");
}

/// The mean power of all GPUs together. It is taken from the runs in which every rank has its
/// energy.
Figure total_watts(const Case& measured) {
  double joules = 0;
  double seconds = 0;
  for (const Result* run : measured.runs) {
    double watts = 0;
    double longest = 0;
    const auto lacks_energy = [](const RankResult& rank) {
      return !rank.telemetry || rank.telemetry->energy_j <= 0 || rank.telemetry->seconds <= 0;
    };
    if (std::ranges::any_of(run->ranks, lacks_energy)) continue;
    for (const RankResult& rank : run->ranks) {
      const Telemetry telemetry = rank.telemetry.value_or(Telemetry{});
      watts += telemetry.energy_j.value_or(0) / telemetry.seconds;
      longest = std::max(longest, telemetry.seconds);
    }
    joules += watts * longest;
    seconds += longest;
  }
  return seconds > 0 ? Figure(joules / seconds) : std::nullopt;
}

std::optional<PublishedComparison> find_published(const Case& measured, const std::string& gpu) {
  const auto text = [&](const char* key) {
    return to_text(setting_of(measured.configuration, key));
  };
  if (measured.unit() != "images") return std::nullopt;
  if (!has_published_rates(text("workload"), text("image_size"))) return std::nullopt;
  const Summary summary = measured.summary();
  const auto rate = published_rate(gpu, summary.world_size.value_or(0), text("precision"),
                                   text("channels_last") == "true");
  if (!rate) return std::nullopt;
  std::vector<std::string> differences;
  if (rate->synthetic_data != (text("data") == "synthetic")) {
    differences.emplace_back(rate->synthetic_data ? "synthetic data" : "real data");
  }
  if (!rate->batch_size) {
    differences.emplace_back("a batch that fills the memory");
  } else if (summary.batch_size != *rate->batch_size) {
    differences.push_back(fmt::format("batch {}", *rate->batch_size));
  }
  if (text("sync_bn") == "true") differences.emplace_back("no SyncBatchNorm");
  differences.emplace_back(text("engine") == "tuned" ? "PyTorch, not the tuned engine"
                                                     : "other software");
  if (!rate->unconfirmed.empty()) differences.emplace_back(rate->unconfirmed);
  return PublishedComparison{*rate, differences};
}

}  // namespace

Efficiency efficiency_of(const Case& measured) {
  Efficiency efficiency;
  if (!measured.samples_per_s || !is_real_training(measured) || measured.has_caveat("cpu")) {
    return efficiency;
  }
  const double rate = *measured.samples_per_s;
  if (const Figure watts = total_watts(measured)) efficiency.samples_per_joule = rate / *watts;
  const std::string gpu = gpu_of(measured.first()).value_or("");
  const Summary summary = measured.summary();
  efficiency.peak_tflops = peak_tflops(gpu, measured.first().precision_effective.value_or(""));
  const int gpus = summary.world_size.value_or(0);
  if (efficiency.peak_tflops && summary.gflop_per_image && gpus > 0) {
    efficiency.share_of_peak =
        rate * *summary.gflop_per_image / (1000 * *efficiency.peak_tflops * gpus);
  }
  efficiency.published = find_published(measured, gpu);
  return efficiency;
}

std::optional<TrainingCost> training_cost(const Case& measured, const TrainingSize& size,
                                          bool in_tokens, const Figure& price_per_hour) {
  const Figure rate = in_tokens ? measured.tokens_per_s : measured.samples_per_s;
  if (!rate || *rate <= 0 || !is_real_training(measured)) return std::nullopt;
  TrainingCost run{in_tokens, in_tokens ? size.tokens : size.samples};
  run.hours = run.count / *rate / 3600;
  if (price_per_hour) run.cost = *price_per_hour * run.hours;
  if (const Figure watts = total_watts(measured)) run.gpu_kwh = *watts * run.hours / 1000;
  return run;
}

Figure cost_per_epoch(const Case& measured, const Figure& price_per_hour) {
  if (!price_per_hour || !measured.samples_per_s || !is_real_training(measured))
    return std::nullopt;
  if (measured.unit() != "images") return std::nullopt;
  return *price_per_hour * kImageNetImages / *measured.samples_per_s / 3600;
}

}  // namespace ddpbench
