#pragma once

#include "engine/data/codecs/image.hpp"
#include "engine/data/transforms/random.hpp"
#include "engine/data/transforms/resize.hpp"

namespace ddpbench {

struct Augmentation {
  Crop crop;
  bool flip;
};

/// Draws from the distribution of torchvision's RandomResizedCrop and RandomHorizontalFlip.
Augmentation draw_augmentation(int width, int height, Random& random);

/// Writes the image as floats, normalised by ImageNet's mean and deviation.
void normalise(const Image& image, bool flip, bool channels_last, float* out);

/// Crops, resizes, flips and normalises by ImageNet's mean and deviation. One for each thread.
class Augmenter {
 public:
  /// Writes 3 x size x size floats.
  void apply(const Image& image, const Augmentation& augmentation, int size, float* out);

 private:
  Image scratch_;
  Image resized_;
};

}  // namespace ddpbench
