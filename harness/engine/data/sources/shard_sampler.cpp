#include "engine/data/sources/shard_sampler.hpp"

#include <algorithm>

#include "engine/data/transforms/random.hpp"

namespace ddpbench {
namespace {

/// Where a part starts if `size` is cut into `parts`, with the longer ones first.
std::size_t start_of_part(std::size_t part, std::size_t parts, std::size_t size) {
  return part * (size / parts) + std::min(part, size % parts);
}

}  // namespace

std::size_t ShardSampler::at(std::uint64_t position) const {
  const std::size_t per_rank = (deal_.size + deal_.world_size - 1) / deal_.world_size;
  const std::uint64_t epoch = position / per_rank;
  const std::size_t turn = position % per_rank;
  const std::size_t first = start_of_part(deal_.rank, deal_.world_size, deal_.size);
  const std::size_t own = start_of_part(deal_.rank + 1, deal_.world_size, deal_.size) - first;
  const std::size_t in_stretch =
      turn < own ? start_of_part(turn % kShardStreams, kShardStreams, own) + turn / kShardStreams
                 : turn;

  Random random({deal_.seed, epoch});
  const std::uint64_t key = random.bits();
  // The row starts anywhere, so that the ranks get other samples each epoch from a single shard
  // too.
  const std::size_t place = (random.bits() % deal_.size + first + in_stretch) % deal_.size;
  const std::size_t sample = sample_in_row(place, epoch, key);
  const SampleRun block = run_holding(layout_.block_ends, sample);
  return block.begin +
         shuffled(sample - block.begin, block.size, Random({key, block.number}).bits());
}

std::size_t ShardSampler::sample_in_row(std::size_t place, std::uint64_t epoch,
                                        std::uint64_t key) const {
  const std::size_t shards = layout_.shard_ends.size();
  const auto shard_at = [&](std::size_t i) {
    return run_numbered(layout_.shard_ends, shuffled(i, shards, key));
  };
  const std::lock_guard lock(mutex_);
  if (!row_ends_.contains(epoch)) {
    if (row_ends_.size() == 2) row_ends_.erase(row_ends_.begin());
    std::vector<std::size_t>& ends = row_ends_[epoch];
    for (std::size_t i = 0, end = 0; i < shards; ++i) ends.push_back(end += shard_at(i).size);
  }
  const SampleRun in_row = run_holding(row_ends_.at(epoch), place);
  return shard_at(in_row.number).begin + place - in_row.begin;
}

}  // namespace ddpbench
