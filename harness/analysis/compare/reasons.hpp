#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/comparison.hpp"

// Why one side of a comparison is faster.
namespace ddpbench {

enum class GapCause {
  gpu_count,
  memory,
  matrix,
  matrix_or_memory,  ///< Both differ, and the model's arithmetic is unknown.
  clocks,
  launch,
  loader,
  communication,
  slow_rank,
  between_steps,  ///< The own work of a watched job's script.
  software,
  settings,
  unexplained,
};
inline constexpr std::array<std::string_view, 13> kGapCauseNames = {
    "gpu_count",  "memory_bandwidth", "matrix_rate", "matrix_rate_or_memory_bandwidth",
    "clocks",     "launch",           "loader",      "communication",
    "slow_rank",  "between_steps",    "software",    "settings",
    "unexplained"};
constexpr std::string_view name_of(GapCause cause) {
  return kGapCauseNames[static_cast<std::size_t>(cause)];
}

struct GapReason {
  GapCause cause = GapCause::unexplained;
  /// The logarithm of the factor by which it speeds up the other side. A pair's effects add up to
  /// the logarithm of its ratio.
  double effect = 0;
  /// The evidence on each side: a count, a rate, a clock, a latency, or a share of the step.
  Figure baseline;
  Figure other;
  bool from_datasheet = false;
  std::vector<Difference> differences;  ///< The evidence for software and settings.
  const Pair* pair = nullptr;           ///< Where the evidence comes from.
};

/// Empty unless both cases have a whole ledger and train the same model.
std::vector<GapReason> reasons_for(const Comparison& comparison, const Pair& pair);

/// The mean effects over these pairs, the largest first, each with the evidence of the pair in
/// which it is strongest. Empty unless every pair has reasons.
std::vector<GapReason> mean_reasons(const Comparison& comparison,
                                    const std::vector<const Pair*>& pairs);

}  // namespace ddpbench
