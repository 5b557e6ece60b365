#pragma once

#include <functional>

namespace ddpbench {

inline constexpr int kLargestBatchTried = 65536;

/// The largest batch that fits: a multiple of 8, as tensor cores like, or 4, 2 or 1; 0 if none.
inline int largest_batch(const std::function<bool(int)>& fits) {
  constexpr int kMultiple = 8;
  int good = 0;
  int bad = 8 * kMultiple;
  for (; bad <= kLargestBatchTried && fits(bad); bad *= 2) good = bad;
  if (good == kLargestBatchTried) return good;
  while (bad - good > kMultiple) {
    const int middle = (good + bad) / 2;
    (fits(middle) ? good : bad) = middle;
  }
  for (int small = kMultiple / 2; good == 0 && small > 0; small /= 2) {
    if (fits(small)) good = small;
  }
  return good;
}

}  // namespace ddpbench
