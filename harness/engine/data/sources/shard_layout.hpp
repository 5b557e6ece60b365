#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace ddpbench {

/// How the samples of a data set lie in its shards. Each list has the index after the last sample
/// of each shard or block. A block is what the storage delivers in one read, and lies in one shard.
struct ShardLayout {
  std::vector<std::size_t> shard_ends;
  std::vector<std::size_t> block_ends;
};

/// The samples of one shard or block.
struct SampleRun {
  std::size_t number, begin, size;
};

inline SampleRun run_numbered(const std::vector<std::size_t>& ends, std::size_t number) {
  const std::size_t begin = number == 0 ? 0 : ends.at(number - 1);
  return {number, begin, ends.at(number) - begin};
}

inline SampleRun run_holding(const std::vector<std::size_t>& ends, std::size_t sample) {
  return run_numbered(ends, std::upper_bound(ends.begin(), ends.end(), sample) - ends.begin());
}

}  // namespace ddpbench
