#pragma once

#include <string>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// A complete result with invented figures: forward takes a third of the step, backward the rest.
inline Result made_up(const std::string& label, double samples_per_s,
                      const Settings& changes = {}) {
  using namespace std::string_literals;
  Result result{.status = Status::complete, .label = label, .config = changes};
  result.config.merge(Settings{{"workload", "resnet50"s},
                               {"image_size", std::int64_t{224}},
                               {"precision", "fp16"s},
                               {"channels_last", false},
                               {"data", "synthetic"s},
                               {"batch_size", std::int64_t{100}},
                               {"world_size", std::int64_t{1}}});
  result.precision_effective = to_text(result.config["precision"]);
  const auto ranks = std::get<std::int64_t>(result.config["world_size"]);
  const auto total = result.config.contains("global_batch")
                         ? std::get<std::int64_t>(result.config["global_batch"])
                         : std::get<std::int64_t>(result.config["batch_size"]) * ranks;
  const double step_ms = 1000 * static_cast<double>(total) / samples_per_s;
  result.summary = Summary{.world_size = static_cast<int>(ranks),
                           .batch_size = total / ranks,
                           .global_batch = total,
                           .steps = 100,
                           .samples_per_s = samples_per_s,
                           .step_ms = {.mean = step_ms}};
  for (int i = 0; i < ranks; ++i) {
    RankResult rank{.rank = i, .host = "host", .device = "cuda:0", .gpu = "NVIDIA A40"};
    rank.step_ms.mean = step_ms;
    rank.ledger_ms[Part::forward] = step_ms / 3;
    rank.ledger_ms[Part::backward] = step_ms * 2 / 3;
    result.ranks.push_back(rank);
  }
  return result;
}

inline std::vector<const Result*> pointers_to(const std::vector<Result>& results) {
  std::vector<const Result*> pointers;
  pointers.reserve(results.size());
  for (const Result& result : results) pointers.push_back(&result);
  return pointers;
}

}  // namespace ddpbench
