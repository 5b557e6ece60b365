#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "engine/data/sources/shards/shard_samples.hpp"
#include "support/files.hpp"

// Counts the samples of shards, so that an epoch can be dealt out exactly.
namespace ddpbench {

/// Only a block with a single sample is larger.
inline constexpr std::size_t kShardBlockBytes = 4 * kMiB;

/// Neighbouring samples that are read from the storage in one go.
struct ShardBlock {
  std::uint64_t offset = 0;
  std::uint32_t bytes = 0;
  std::uint32_t samples = 0;
};

struct ShardScan {
  std::vector<ShardBlock> blocks;
  int highest_label = 0;
  std::size_t unlabelled = 0;
  ShardOmissions omitted;
  std::string damage;  ///< If there is any, all else is empty.
};

/// Reads the shards' headers on several threads. With `remember`, the scans of large shards are
/// kept under cache_folder() for as long as their size and time stay the same. Throws InputError
/// for a shard that cannot be opened.
std::vector<ShardScan> scan_shards(const std::vector<std::filesystem::path>& shards, bool remember,
                                   const std::function<void()>& progress);

/// As one flat list of numbers, which takes far less memory than a list of lists.
nlohmann::json blocks_to_json(const std::vector<ShardBlock>& blocks);
std::vector<ShardBlock> blocks_from_json(const nlohmann::json& numbers);

}  // namespace ddpbench
