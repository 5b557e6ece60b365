#pragma once

#include <cstdint>
#include <filesystem>

#include "engine/data/codecs/image.hpp"

namespace ddpbench {

struct CifarImages {
  static constexpr std::size_t kImageBytes = 3072;

  Bytes pixels;  ///< Per image a red, a green and a blue plane of 32 x 32.
  Bytes labels;

  std::int64_t size() const { return std::ssize(labels); }
};

struct CifarSet {
  CifarImages train;
  CifarImages test;
  bool is_noise = false;
};

/// Reads data_batch_1.bin, those of 2 to 5 that exist, and test_batch.bin, from `folder` or its
/// cifar-10-batches-bin/. Throws InputError, naming the file.
CifarSet read_cifar(const std::filesystem::path& folder);

/// Random images and labels, for timing.
CifarSet cifar_noise(std::int64_t train_images, std::int64_t test_images);

}  // namespace ddpbench
