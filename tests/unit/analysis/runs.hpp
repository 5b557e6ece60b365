#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../made_up.hpp"

namespace ddpbench {

/// GPUs that each spend 100 ms a step on 100 images, with nothing wrong.
inline Result healthy_run(int ranks = 4) {
  using namespace std::string_literals;
  Result result = made_up("m", 1000.0 * ranks,
                          {{"world_size", std::int64_t{ranks}},
                           {"channels_last", true},
                           {"sync_bn", false},
                           {"cudnn_benchmark", true},
                           {"grad_compression", "none"s}});
  HostInfo& host = result.machine.hosts.emplace_back(HostInfo{.name = "host", .cpu_threads = 64});
  for (RankResult& rank : result.ranks) {
    rank.peak_allocated_mib = 5000;
    host.ranks.push_back({rank.rank, "0-63", 64, std::nullopt, 16});
    host.gpus.push_back({.name = "NVIDIA A40",
                         .capability = "8.6",
                         .memory_mib = 46000,
                         .power_limit_w = 300,
                         .default_power_limit_w = 300,
                         .max_sm_clock_mhz = 1740,
                         .max_pcie_generation = 4,
                         .max_pcie_width = 16});
  }
  if (ranks > 1) result.allreduce = AllReduce{.bytes_per_step = 100'000'000, .total_ms = 20};
  return result;
}

/// Sets the step, and the rate with an interval of 1% either way.
inline void set_step(Result& result, double step_ms) {
  Summary& summary = result.summary.value();
  const double rate = 1000 * static_cast<double>(summary.global_batch.value()) / step_ms;
  summary.step_ms.mean = step_ms;
  summary.samples_per_s = rate;
  summary.samples_per_s_ci95 = {{0.99 * rate, 1.01 * rate}};
  for (RankResult& rank : result.ranks) rank.step_ms.mean = step_ms;
}

/// Lengthens a part on one rank while the others wait, or on all ranks for `culprit` -1.
inline void delay(Result& result, int culprit, Part part, double ms) {
  for (RankResult& rank : result.ranks) {
    Figure& longer = rank.ledger_ms[culprit < 0 || rank.rank == culprit ? part : Part::peer_wait];
    longer = longer.value_or(0) + ms;
  }
  set_step(result, result.summary.value().step_ms.mean.value() + ms);
}

/// Gives every rank workers that spend 4 ms of CPU time on each image.
inline void add_loaders(Result& result, int workers) {
  result.loader = LoaderReport{.workers = workers};
  for (RankResult& rank : result.ranks) rank.loader = RankLoader{workers, 0, 3, 1, 4, 110};
}

using Named = std::vector<std::pair<std::string, std::vector<int>>>;

inline Named named(const std::vector<Finding>& findings) {
  Named names;
  for (const Finding& finding : findings) names.emplace_back(finding.cause, finding.ranks);
  return names;
}

}  // namespace ddpbench
