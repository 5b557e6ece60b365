#pragma once

#include <cstdint>
#include <vector>

namespace ddpbench {

/// A run of values in a flat tensor.
struct FlatRange {
  std::int64_t begin = 0;
  std::int64_t size = 0;

  bool operator==(const FlatRange&) const = default;
};

/// Cuts flat gradients into DDP's buckets, from the last parameter to the first, and says when each
/// is complete. They complete in that order on every rank, whatever order the gradients come in.
class FlatBuckets {
 public:
  /// `offsets` of the parameters ascend from 0. A bucket closes once it has reached its limit.
  FlatBuckets(const std::vector<std::int64_t>& offsets, std::int64_t size, std::int64_t first_limit,
              std::int64_t later_limit);

  /// The buckets that the gradient at `offset` completes.
  std::vector<FlatRange> ready(std::int64_t offset);
  /// Those that a parameter without a gradient has held back. Then a new pass can begin.
  std::vector<FlatRange> finish();

 private:
  std::vector<FlatRange> ranges_;
  std::vector<int> parameters_;
  std::vector<int> arrived_;
  std::size_t next_ = 0;
};

}  // namespace ddpbench
