#include "data/augment.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ddpbench {
namespace {

constexpr int kCropTries = 10;
constexpr double kLeastArea = 0.08;
constexpr double kWidestAspect = 4.0 / 3.0;
constexpr std::array<float, Image::kChannels> kMean{0.485F, 0.456F, 0.406F};
constexpr std::array<float, Image::kChannels> kDeviation{0.229F, 0.224F, 0.225F};

int rounded(double value) { return static_cast<int>(std::nearbyint(value)); }

Crop draw_crop(int width, int height, Random& random) {
  const double log_aspect = std::log(kWidestAspect);
  for (int attempt = 0; attempt < kCropTries; ++attempt) {
    const double area = random.uniform(kLeastArea, 1) * width * height;
    const double aspect = std::exp(random.uniform(-log_aspect, log_aspect));
    const int w = rounded(std::sqrt(area * aspect));
    const int h = rounded(std::sqrt(area / aspect));
    if (w > 0 && w <= width && h > 0 && h <= height) {
      return {random.below(width - w + 1), random.below(height - h + 1), w, h};
    }
  }
  const int w = std::min(width, rounded(height * kWidestAspect));
  const int h = std::min(height, rounded(width * kWidestAspect));
  return {(width - w) / 2, (height - h) / 2, w, h};
}

void normalise(const Image& image, bool flip, float* out) {
  for (std::size_t c = 0; c < Image::kChannels; ++c) {
    std::array<float, 256> values{};
    for (std::size_t level = 0; level < values.size(); ++level) {
      values[level] = (static_cast<float>(level) / 255 - kMean[c]) / kDeviation[c];
    }
    for (int y = 0; y < image.height; ++y) {
      const std::uint8_t* row = image.row(y) + c;
      for (int x = 0; x < image.width; ++x) {
        *out++ = values[row[Image::kChannels * (flip ? image.width - 1 - x : x)]];
      }
    }
  }
}

}  // namespace

Augmentation draw_augmentation(int width, int height, Random& random) {
  return {draw_crop(width, height, random), random.below(2) == 1};
}

void Augmenter::apply(const Image& image, const Augmentation& augmentation, int size, float* out) {
  resize(image, augmentation.crop, size, scratch_, resized_);
  normalise(resized_, augmentation.flip, out);
}

}  // namespace ddpbench
