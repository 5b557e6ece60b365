#include "engine/tuned/graph/buckets.hpp"

#include <algorithm>
#include <utility>

namespace ddpbench {

FlatBuckets::FlatBuckets(const std::vector<std::int64_t>& offsets, std::int64_t size,
                         std::int64_t first_limit, std::int64_t later_limit) {
  int count = 0;
  for (auto offset = offsets.rbegin(); offset != offsets.rend(); ++offset) {
    ++count;
    if (size - *offset < (ranges_.empty() ? first_limit : later_limit) && *offset > 0) continue;
    ranges_.push_back({*offset, size - *offset});
    parameters_.push_back(std::exchange(count, 0));
    size = *offset;
  }
  arrived_.resize(ranges_.size());
}

std::vector<FlatRange> FlatBuckets::ready(std::int64_t offset) {
  const auto bucket = std::partition_point(ranges_.begin(), ranges_.end(),
                                           [&](FlatRange range) { return range.begin > offset; });
  ++arrived_.at(bucket - ranges_.begin());
  std::vector<FlatRange> complete;
  while (next_ < ranges_.size() && arrived_[next_] == parameters_[next_]) {
    complete.push_back(ranges_[next_++]);
  }
  return complete;
}

std::vector<FlatRange> FlatBuckets::finish() {
  std::fill(arrived_.begin(), arrived_.end(), 0);
  return {ranges_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_, 0)), ranges_.end()};
}

}  // namespace ddpbench
