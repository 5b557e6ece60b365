#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "engine/data/feed/feed.hpp"
#include "engine/data/sources/data_set.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {

/// The label of an image that could not be decoded.
inline constexpr std::int32_t kUndecoded = -1;
/// The prediction from logits of which one is not a number.
inline constexpr std::int32_t kNoAnswer = -2;

struct Guess {
  std::int32_t image = 0;
  std::int32_t label = 0;
  std::int32_t predicted = 0;
  std::int32_t in_top5 = 0;
};

/// torchvision's evaluation transform: the short side to image_size / 0.875, then the centre.
ValidationSet validation_set(const std::shared_ptr<const DataSet>& images, int image_size,
                             int workers, bool pinned);

struct RankValidation {
  std::vector<Guess> guesses;
  std::vector<double> wait_s;  ///< Per batch.
  std::vector<double> compute_s;
};

/// Classifies images rank, rank + world_size and so on. No rank pads its share, so each image is
/// counted once. Calls `progress` before each batch.
RankValidation validate(Model& model, const ValidationSet& set, const Config& config, int rank,
                        const Device& device, const std::function<void()>& progress);

class Group;

/// Gives every rank rank 0's buffers, as DDP does, or first averages BatchNorm's statistics.
void share_buffers(const Model& model, const Group& group, bool average);

}  // namespace ddpbench
