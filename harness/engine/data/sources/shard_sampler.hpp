#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "engine/data/sources/sampler.hpp"
#include "engine/data/sources/shard_layout.hpp"

namespace ddpbench {

/// A rank reads this many places in its shards at once. It is fixed, so that the batches do not
/// depend on the number of workers.
inline constexpr std::size_t kShardStreams = 8;

/// One rank's endless sequence of samples, in an order that reads each shard from front to back.
///
/// Each epoch lays the shards end to end in a new order, and cuts that row into a stretch for each
/// rank, and each stretch into streams. The streams take turns, and each block is shuffled within
/// itself. A rank with one sample fewer than the others ends its epoch with a repeated one.
class ShardSampler {
 public:
  /// `layout` must outlive the sampler. All workers may call at() at once.
  ShardSampler(const ShardLayout& layout, const Sampler& deal) : layout_(layout), deal_(deal) {}

  std::size_t at(std::uint64_t position) const;

 private:
  std::size_t sample_in_row(std::size_t place, std::uint64_t epoch, std::uint64_t key) const;

  const ShardLayout& layout_;
  const Sampler deal_;

  mutable std::mutex mutex_;
  /// By epoch, where each shard ends in the row. Workers may be in two epochs at once.
  mutable std::map<std::uint64_t, std::vector<std::size_t>> row_ends_;
};

}  // namespace ddpbench
