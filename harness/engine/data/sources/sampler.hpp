#pragma once

#include <cstddef>
#include <cstdint>

namespace ddpbench {

/// Element `place` of the shuffle of [0, size) that `key` selects. Each element is computed by
/// itself, so a new epoch does not have to stop and shuffle a table.
std::size_t shuffled(std::size_t place, std::size_t size, std::uint64_t key);

/// One rank's endless sequence of images, sharded like PyTorch's DistributedSampler: each epoch is
/// a new shuffle, padded from its front to a multiple of the ranks and dealt out in turn.
struct Sampler {
  std::size_t size;
  std::size_t rank;
  std::size_t world_size;
  std::uint64_t seed;

  std::size_t at(std::uint64_t position) const;
};

}  // namespace ddpbench
