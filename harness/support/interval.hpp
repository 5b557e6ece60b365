#pragma once

#include <array>

namespace ddpbench {

/// The low and the high end.
using Interval = std::array<double, 2>;

}  // namespace ddpbench
