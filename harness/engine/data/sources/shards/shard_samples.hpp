#pragma once

#include <functional>
#include <optional>

#include "engine/data/sources/shards/tar.hpp"

// WebDataset's convention: neighbouring members whose names agree up to the first dot are a sample.
namespace ddpbench {

inline constexpr int kHighestShardLabel = 99'999;

struct ShardSample {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  TarMember image;  ///< The first one.
  std::optional<int> label;
};

/// What a walk left out.
struct ShardOmissions {
  std::size_t without_image = 0;
  std::size_t too_large = 0;
  std::size_t further_images = 0;
};

/// Visits the samples that have an image, without reading the images. If `bytes` is a whole
/// archive, checks its end too. Throws DamagedShardError.
ShardOmissions walk_shard(const TarBytes& bytes, bool whole,
                          const std::function<void(ShardSample&&)>& visit);

}  // namespace ddpbench
