#pragma once

#include <concepts>

namespace ddpbench {

/// For a `count` that is not negative.
template <std::integral Count, std::integral Step>
constexpr auto divided_up(Count count, Step step) {
  return count / step + (count % step == 0 ? 0 : 1);
}

}  // namespace ddpbench
