#include "engine/data/transforms/resize.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ddpbench {
namespace {

constexpr int kWeightBits = 22;
constexpr int kHalf = 1 << (kWeightBits - 1);

/// For each output pixel along one axis, the input pixels that it averages and their weights.
class Filter {
 public:
  Filter(int inputs, int outputs) {
    const double scale = static_cast<double>(inputs) / outputs;
    const double radius = std::max(scale, 1.0);
    for (int output = 0; output < outputs; ++output) {
      const double centre = (output + 0.5) * scale;
      const int begin = std::max(0, static_cast<int>(std::floor(centre - radius + 0.5)));
      const int end = std::min(inputs, static_cast<int>(std::floor(centre + radius + 0.5)));
      const auto tent = [&](int input) {
        return std::max(0.0, 1.0 - std::abs(input + 0.5 - centre) / radius);
      };
      double total = 0;
      for (int input = begin; input < end; ++input) total += tent(input);
      for (int input = begin; input < end; ++input) {
        weights_.push_back(static_cast<int>(std::lround(tent(input) / total * (1 << kWeightBits))));
      }
      first_inputs_.push_back(begin);
      offsets_.push_back(weights_.size());
    }
  }

  std::size_t first_input(int output) const { return first_inputs_[output]; }
  std::span<const int> weights(int output) const {
    return {weights_.data() + offsets_[output], weights_.data() + offsets_[output + 1]};
  }

 private:
  std::vector<std::size_t> first_inputs_;
  std::vector<std::size_t> offsets_{0};
  std::vector<int> weights_;
};

std::uint8_t to_byte(int sum) {
  return static_cast<std::uint8_t>(std::min(sum >> kWeightBits, 255));
}

void resize_across(const Image& image, const Crop& crop, int width, Image& resized) {
  const Filter filter(crop.width, width);
  resized.reshape(width, crop.height);
  for (int y = 0; y < crop.height; ++y) {
    const std::uint8_t* row = image.row(crop.top + y) + Image::kChannels * crop.left;
    std::uint8_t* out = resized.row(y);
    for (int x = 0; x < width; ++x) {
      const std::uint8_t* in = row + Image::kChannels * filter.first_input(x);
      std::array<int, Image::kChannels> sums{kHalf, kHalf, kHalf};
      for (const int weight : filter.weights(x)) {
        for (int& sum : sums) sum += weight * *in++;
      }
      for (const int sum : sums) *out++ = to_byte(sum);
    }
  }
}

void resize_down(const Image& image, int height, Image& resized) {
  const Filter filter(image.height, height);
  resized.reshape(image.width, height);
  std::vector<int> sums(image.row_bytes());
  for (int y = 0; y < height; ++y) {
    std::fill(sums.begin(), sums.end(), kHalf);
    const std::uint8_t* in = image.row(filter.first_input(y));
    for (const int weight : filter.weights(y)) {
      for (int& sum : sums) sum += weight * *in++;
    }
    std::transform(sums.begin(), sums.end(), resized.row(y), to_byte);
  }
}

}  // namespace

void resize(const Image& image, const Crop& crop, int size, Image& scratch, Image& resized) {
  resize_across(image, crop, size, scratch);
  resize_down(scratch, size, resized);
}

}  // namespace ddpbench
