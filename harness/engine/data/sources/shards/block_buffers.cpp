#include "engine/data/sources/shards/block_buffers.hpp"

#include <fcntl.h>

#include <algorithm>

#include "engine/data/sources/descriptor.hpp"
#include "engine/data/sources/image_file.hpp"

namespace ddpbench {

void BlockBuffer::load(std::size_t number, const std::filesystem::path& shard,
                       const ShardBlock& place) {
  block = kNoBlock;
  if (bytes.capacity() > kShardBlockBytes) bytes = Bytes();  // It held one very large sample.
  bytes.reserve(std::max<std::size_t>(kShardBlockBytes, place.bytes));
  bytes.resize(place.bytes);
  const Descriptor file(open(shard.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) fail_to_read(shard);
  read_at(file.get(), shard, place.offset, bytes);

  samples.clear();
  const TarBytes stretch{bytes.size(), [this](std::uint64_t offset, std::size_t count) {
                           return as_text(bytes).substr(offset, count);
                         }};
  try {
    walk_shard(stretch, /*whole=*/false,
               [this](ShardSample&& sample) { samples.push_back(std::move(sample)); });
  } catch (const DamagedShardError&) {
    samples.clear();
  }
  if (samples.size() != place.samples || bytes.size() != place.bytes) samples.clear();
  taken.assign(place.samples, false);
  untouched = true;
  block = number;
}

BlockBuffer& BlockBuffers::buffer_for(std::size_t block) {
  const std::lock_guard lock(mutex_);
  auto claim = std::ranges::find(claims_, block, &Claim::block);
  if (claim == claims_.end()) claim = std::ranges::min_element(claims_, {}, &Claim::last_use);
  *claim = {block, ++uses_};
  return buffers_[claim - claims_.begin()];
}

void BlockBuffers::clear() {
  for (BlockBuffer& buffer : buffers_) {
    const std::lock_guard lock(buffer.mutex);
    buffer.block = BlockBuffer::kNoBlock;
  }
}

}  // namespace ddpbench
