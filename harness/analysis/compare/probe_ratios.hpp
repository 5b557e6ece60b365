#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"

// Comparing two link tests by message size, or two loader tests by worker count.
namespace ddpbench {

inline constexpr std::int64_t kBucketBytes = 25 << 20;

/// The row nearest to DDP's 25 MiB gradient bucket, if one is within a factor of 2 of it.
const CollectiveRow* row_near_bucket(const std::vector<CollectiveRow>& rows);

struct ProbeRatio {
  std::int64_t at = 0;  ///< The message's bytes, or the workers per rank.
  double baseline = 0;  ///< Bus bandwidth in GB/s, or images/s: the median of the repeats.
  double other = 0;
  double ratio = 1;  ///< Above 1 where the other is faster.
};

/// A ratio that the gate checks.
struct GatedRatio {
  std::string what;  ///< Such as "on messages under 1 MiB".
  double ratio = 1;
};

struct ProbeRatios {
  bool is_link = true;
  std::vector<ProbeRatio> rows;  ///< What both measured. Empty if there is an obstacle.
  std::string obstacle;
  /// For a link, the size nearest to a gradient bucket, or else the largest. For a loader, each
  /// side's best rate, with `at` 0.
  ProbeRatio headline;
  /// One small message's time is noisy, so ranges are checked by their geometric mean.
  std::vector<GatedRatio> gated;
  /// What makes the two tests unlike, so that their ratio is no sign of a regression.
  std::vector<std::string> unlike;
};

/// Null unless both cases have complete link tests, or both have complete loader tests.
std::optional<ProbeRatios> probe_ratios_of(const Case& baseline, const Case& other);

}  // namespace ddpbench
