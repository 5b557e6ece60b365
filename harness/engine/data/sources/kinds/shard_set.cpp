#include "engine/data/sources/kinds/shard_set.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/data/sources/shards/block_buffers.hpp"
#include "engine/data/sources/shards/shard_paths.hpp"

namespace ddpbench {
namespace {

/// Knows where each block lies. A sample's name and label come with its block, so nothing is stored
/// for each sample.
class ShardSet : public DataSet {
 public:
  explicit ShardSet(const DataSetIndex& index) : DataSet(index.info) {
    std::size_t end = 0;
    for (const nlohmann::json& shard : index.samples) {
      names_.push_back(shard.at("name").get<std::string>());
      for (const ShardBlock& block : blocks_from_json(shard.at("blocks"))) {
        blocks_.push_back(block);
        layout_.block_ends.push_back(end += block.samples);
      }
      layout_.shard_ends.push_back(end);
    }
  }

  std::size_t size() const override { return layout_.shard_ends.back(); }
  const ShardLayout* shard_layout() const override { return &layout_; }
  void drop_buffers() const override { buffers_.clear(); }
  std::filesystem::path file(std::size_t index) const override {
    return info().root / shard_name(index);
  }

  int label(std::size_t index) const override {
    const Held held = hold(index);
    const int own = held.sample() != nullptr ? held.sample()->label.value_or(0) : 0;
    return std::cmp_less(own, info().classes.size()) ? own : 0;  // The shard may have changed.
  }

  std::string name(std::size_t index) const override {
    const Held held = hold(index);
    if (held.sample() != nullptr) return shard_name(index) + '/' + held.sample()->image.name;
    return fmt::format("{}/sample {}", shard_name(index),
                       index - run_holding(layout_.shard_ends, index).begin);
  }

  void read(std::size_t index, Bytes& bytes) const override {
    const SampleRun block = run_holding(layout_.block_ends, index);
    bool first_of_block = false;
    {
      const Held held = hold(index);
      BlockBuffer& buffer = held.buffer;
      // Each epoch reads from the storage again, even if the whole set fits in the buffers.
      if (buffer.taken[held.place]) load(buffer, block);
      if (held.sample() == nullptr) throw BadImageError("its shard is cut or has changed");
      const TarMember& image = held.sample()->image;
      const ByteView content = ByteView(buffer.bytes).subspan(image.data, image.size);
      bytes.assign(content.begin(), content.end());
      buffer.taken[held.place] = true;
      first_of_block = std::exchange(buffer.untouched, false);
    }
    // This worker reads the shard's next block, while the others decode the present one.
    const std::size_t next = block.begin + block.size;
    if (first_of_block && !std::ranges::binary_search(layout_.shard_ends, next)) hold(next);
  }

 private:
  /// A sample's block, in memory and locked.
  struct Held {
    BlockBuffer& buffer;
    std::unique_lock<std::mutex> lock;
    std::size_t place;

    const ShardSample* sample() const {
      return buffer.samples.empty() ? nullptr : &buffer.samples[place];
    }
  };

  Held hold(std::size_t index) const {
    const SampleRun block = run_holding(layout_.block_ends, index);
    BlockBuffer& buffer = buffers_.buffer_for(block.number);
    std::unique_lock lock(buffer.mutex);
    if (buffer.block != block.number) load(buffer, block);
    return {buffer, std::move(lock), index - block.begin};
  }

  void load(BlockBuffer& buffer, const SampleRun& block) const {
    buffer.load(block.number, file(block.begin), blocks_[block.number]);
  }

  const std::string& shard_name(std::size_t index) const {
    return names_[run_holding(layout_.shard_ends, index).number];
  }

  std::vector<std::string> names_;
  std::vector<ShardBlock> blocks_;
  ShardLayout layout_;
  mutable BlockBuffers buffers_;
};

}  // namespace

std::shared_ptr<const DataSet> open_shards(const DataSetIndex& index) {
  return std::make_shared<ShardSet>(index);
}

DataSetKind shards_kind() {
  return {.accepts = names_shards,
          .list =
              [](const std::string& data, const std::function<void()>& progress) {
                return list_shards(data, /*remember=*/true, progress);
              },
          .open = open_shards};
}

}  // namespace ddpbench
