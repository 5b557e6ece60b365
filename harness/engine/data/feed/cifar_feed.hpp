#pragma once

#include <ATen/core/Tensor.h>

#include "engine/data/feed/feed.hpp"
#include "engine/data/sources/cifar.hpp"

namespace ddpbench {

/// The training images, held on the device. Each epoch is a new shuffle whose first half is
/// mirrored, and each global batch is one 32x32 window of the images padded by reflection.
class CifarFeed final : public Feed {
 public:
  CifarFeed(const CifarImages& images, const Config& config, int rank, c10::Device device);

  Batch next() override;

  /// The images from which the recipe's whitening is computed.
  at::Tensor whitening_sample() const;
  /// Bytes as normalised floats.
  at::Tensor normalised(const at::Tensor& pixels) const;

 private:
  Config config_;
  int rank_;
  Batch padded_;
  at::Tensor mean_;
  at::Tensor deviation_;
  at::Tensor order_;
  std::int64_t taken_ = 0;
};

/// Pixels as bytes, and labels.
Batch cifar_tensors(const CifarImages& images, c10::Device device);

}  // namespace ddpbench
