#pragma once

#include <ATen/core/Tensor.h>

#include "engine/data/feed/feed.hpp"
#include "workloads/cifar10/files.hpp"

namespace ddpbench {

/// Turns bytes into floats of mean 0 and deviation 1.
class CifarNormaliser {
 public:
  explicit CifarNormaliser(c10::Device device);
  at::Tensor operator()(const at::Tensor& pixels) const {
    return pixels.sub(mean_).div_(deviation_);
  }

 private:
  at::Tensor mean_;
  at::Tensor deviation_;
};

/// The training images, held on the device. Each epoch is a new shuffle whose first half is
/// mirrored, and each global batch is one 32x32 window of the images padded by reflection.
class CifarFeed final : public Feed {
 public:
  CifarFeed(const CifarImages& images, const Config& config, int rank, c10::Device device);

  Batch next() override;

 private:
  Config config_;
  int rank_;
  Batch padded_;
  CifarNormaliser normalise_;
  at::Tensor order_;
  std::int64_t taken_ = 0;
};

/// A read-only view of the pixels, on the CPU.
at::Tensor cifar_pixels(const CifarImages& images);

/// A copy on the device of the pixels, as bytes, and of the labels.
Batch cifar_tensors(const CifarImages& images, c10::Device device);

}  // namespace ddpbench
