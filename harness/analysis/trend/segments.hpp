#pragma once

#include <cstddef>
#include <vector>

// Describing a noisy series by as few level or sloping lines as it needs.
namespace ddpbench {

struct FittedSegment {
  std::size_t first = 0;  ///< Positions in the series; `last` is part of the segment.
  std::size_t last = 0;
  double start = 0;  ///< The line's value at `first`, and at `last`. Equal for a level line.
  double end = 0;
};

struct SeriesFit {
  std::vector<FittedSegment> segments;
  std::vector<std::size_t> outliers;  ///< Single values far from both neighbours, left out.
  double noise = 0;                   ///< The standard deviation from one value to the next.
};

/// For three values or more. A new segment or a slope is taken only where it explains much more
/// than noise would. The time grows with the square of the length.
SeriesFit fit_segments(std::vector<double> values, double least_noise);

}  // namespace ddpbench
