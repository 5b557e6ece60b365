#pragma once

#include <array>
#include <optional>
#include <string>

namespace ddpbench {

/// A launch's one attempt to measure PyTorch's DataLoader on a data set. Later cases reuse it.
struct MeasuredDataLoader {
  std::array<int, 3> settings{};  ///< Workers, ranks and image size.
  double estimated_images_per_s = 0;
  double images_per_s = 0;
  std::optional<std::string> failure;
};

}  // namespace ddpbench
