#pragma once

#include <optional>
#include <string>

#include "results/schema/result.hpp"

namespace ddpbench {

/// The one figure that says how fast a result is.
struct MainRate {
  enum class Of { training, link, loader };

  double value = 0;  ///< Above 0.
  std::string unit;  ///< "images/s", or "GB/s at 32 MiB". Rates compare only within a unit.
  Of of = Of::training;
};

/// The rate of training, a link test's bus bandwidth near a gradient bucket or else at its largest
/// size, or a loader test's best rate. Null if the run did not finish, or its ranks shared a GPU.
std::optional<MainRate> main_rate_of(const Result& result);

}  // namespace ddpbench
