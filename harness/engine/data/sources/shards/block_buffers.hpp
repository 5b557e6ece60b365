#pragma once

#include <array>
#include <filesystem>
#include <mutex>

#include "engine/data/codecs/image.hpp"
#include "engine/data/sources/shard_sampler.hpp"
#include "engine/data/sources/shards/shard_scan.hpp"

namespace ddpbench {

/// One block of a shard in memory. Use it only while holding its mutex.
struct BlockBuffer {
  static constexpr std::size_t kNoBlock = SIZE_MAX;

  /// Reads the block in one go. Throws std::runtime_error if the shard is gone or the storage
  /// fails.
  void load(std::size_t number, const std::filesystem::path& shard, const ShardBlock& place);

  std::mutex mutex;
  std::size_t block = kNoBlock;
  Bytes bytes;
  /// With offsets into `bytes`. Empty if the shard is no longer what its scan found.
  std::vector<ShardSample> samples;
  /// The samples that were given out since the block was read.
  std::vector<bool> taken;
  bool untouched = false;
};

/// A fixed number of buffers. A block takes the one that was used longest ago.
class BlockBuffers {
 public:
  /// The buffer may still hold another block.
  BlockBuffer& buffer_for(std::size_t block);
  void clear();

 private:
  /// For each stream: the block in use, the next one, and the one that it has just left.
  static constexpr std::size_t kCount = 3 * kShardStreams;

  struct Claim {
    std::size_t block = BlockBuffer::kNoBlock;
    std::uint64_t last_use = 0;
  };

  std::array<BlockBuffer, kCount> buffers_;
  std::mutex mutex_;
  std::array<Claim, kCount> claims_;
  std::uint64_t uses_ = 0;
};

}  // namespace ddpbench
