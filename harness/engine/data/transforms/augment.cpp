#include "engine/data/transforms/augment.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/data/transforms/sample_pixel.hpp"

namespace ddpbench {
namespace {

constexpr int kCropTries = 10;
constexpr double kLeastArea = 0.08;
constexpr double kWidestAspect = 4.0 / 3.0;

/// The normalised float for each channel and 8-bit value.
constexpr auto kNormalised = [] {
  std::array<std::array<float, 256>, Image::kChannels> values{};
  for (int c = 0; c < static_cast<int>(values.size()); ++c) {
    for (std::size_t level = 0; level < values[c].size(); ++level) {
      values[c][level] = (static_cast<float>(level) / 255 - channel_mean(c)) / channel_deviation(c);
    }
  }
  return values;
}();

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

}  // namespace

Augmentation draw_augmentation(int width, int height, Random& random) {
  return {draw_crop(width, height, random), random.below(2) == 1};
}

void normalise(const Image& image, bool flip, bool channels_last, float* out) {
  const std::size_t step = channels_last ? Image::kChannels : 1;
  const std::size_t plane = channels_last ? 1 : image.pixels.size() / Image::kChannels;
  const std::ptrdiff_t last = std::ptrdiff_t{3} * (image.width - 1);
  const std::ptrdiff_t stride = flip ? -3 : 3;
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* row = image.row(y);
    std::ptrdiff_t at = flip ? last : 0;
    for (int x = 0; x < image.width; ++x, at += stride, out += step) {
      const float red = kNormalised[0][row[at]];
      const float green = kNormalised[1][row[at + 1]];
      const float blue = kNormalised[2][row[at + 2]];
      out[0] = red;
      out[plane] = green;
      out[2 * plane] = blue;
    }
  }
}

void Augmenter::apply(const Image& image, const Augmentation& augmentation, int size, float* out) {
  resize(image, augmentation.crop, size, scratch_, resized_);
  normalise(resized_, augmentation.flip, /*channels_last=*/false, out);
}

}  // namespace ddpbench
