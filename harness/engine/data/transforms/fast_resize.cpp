#include "engine/data/transforms/fast_resize.hpp"

#include <algorithm>
#include <cstring>

#include "engine/data/transforms/sample_pixel.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLanes = 4;
/// A pixel's three channels, and a lane that is ignored.
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

// Rows are summed in 16 bits, of which 8 are the fraction, and each tap drops up to 1/256 of a
// level. A crop that must shrink by more than this factor in height goes to resize() instead.
constexpr int kMostReduction = 32;
constexpr float kWholeWeight = 65535;
constexpr float kSumPerLevel = 256 * kWholeWeight / 65536;

float scale_of(int inputs, int outputs) {
  return static_cast<float>(inputs) / static_cast<float>(outputs);
}

float total_weight(const TentTaps& taps) {
  float total = 0;
  for (int input = taps.begin; input < taps.end; ++input) total += taps.weight(input);
  return total;
}

Lanes load(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

/// Compilers make this a 16-bit multiplication that keeps the high half.
void add_row(const std::uint8_t* __restrict in, std::uint16_t weight, std::size_t count,
             std::uint16_t* __restrict sums) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto level = static_cast<std::uint16_t>(in[i] << 8U);
    sums[i] += static_cast<std::uint16_t>((std::uint32_t{level} * weight) >> 16U);
  }
}

/// `taps` is a number, or an integral_constant to have the inner loop unrolled.
void blend_pixels(const float* in, std::span<const int> starts, const float* weights, auto taps,
                  float* out) {
  for (const int start : starts) {
    Lanes sum = {0.5F, 0.5F, 0.5F, 0.5F};
    for (std::size_t tap = 0; tap < taps; ++tap, weights += kLanes) {
      sum += load(in + start + Image::kChannels * tap) * load(weights);
    }
    std::memcpy(out, &sum, sizeof sum);
    out += Image::kChannels;
  }
}

void store_bytes(const float* __restrict in, std::size_t count, std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < count; ++i)
    out[i] = static_cast<std::uint8_t>(static_cast<int>(in[i]));
}

}  // namespace

// A CPU with AVX2 runs a copy that was compiled for it, and gets the same pixels.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default"), flatten))
#endif
void FastResizer::resize(const Image& image, const Crop& crop, int size, std::uint8_t* out) {
  if (crop.height > kMostReduction * size) {
    Image scratch;
    Image resized;
    ddpbench::resize(image, crop, size, scratch, resized);
    std::copy(resized.pixels.begin(), resized.pixels.end(), out);
    return;
  }
  plan_columns(crop.width, size);
  const std::size_t row_bytes = Image::kChannels * size;
  sums_.resize(Image::kChannels * crop.width);
  wide_row_.assign(sums_.size() + Image::kChannels * column_taps_ + kLanes, 0);
  narrow_row_.resize(row_bytes + kLanes);
  for (int y = 0; y < size; ++y) {
    blend_rows(image, crop, size, y);
    blend_columns(size);
    store_bytes(narrow_row_.data(), row_bytes, out + y * row_bytes);
  }
}

void FastResizer::plan_columns(int inputs, int size) {
  const float scale = scale_of(inputs, size);
  // One tap more than the triangle filter is wide, because both of its ends are rounded.
  const auto room = static_cast<std::size_t>(2 * std::max(scale, 1.0F)) + 2;
  std::vector<float> weights(room * size);
  column_starts_.resize(size);
  column_taps_ = 0;
  for (int x = 0; x < size; ++x) {
    const TentTaps taps(x, inputs, scale);
    const float share = 1 / (total_weight(taps) * kSumPerLevel);
    column_starts_[x] = static_cast<int>(Image::kChannels) * taps.begin;
    column_taps_ = std::max<std::size_t>(column_taps_, taps.end - taps.begin);
    for (int input = taps.begin; input < taps.end; ++input) {
      weights[x * room + (input - taps.begin)] = taps.weight(input) * share;
    }
  }
  column_weights_.resize(kLanes * column_taps_ * size);
  float* out = column_weights_.data();
  for (int x = 0; x < size; ++x) {
    for (std::size_t tap = 0; tap < column_taps_; ++tap) {
      out = std::fill_n(out, kLanes, weights[x * room + tap]);
    }
  }
}

void FastResizer::blend_rows(const Image& image, const Crop& crop, int size, int y) {
  const TentTaps taps(y, crop.height, scale_of(crop.height, size));
  const float share = kWholeWeight / total_weight(taps);
  // Each tap rounds down. Start at half of the largest total loss, so that the error has no bias.
  std::fill(sums_.begin(), sums_.end(), static_cast<std::uint16_t>((taps.end - taps.begin) / 2));
  for (int input = taps.begin; input < taps.end; ++input) {
    const float weight = std::clamp(taps.weight(input) * share + 0.5F, 0.0F, kWholeWeight);
    add_row(image.row(crop.top + input) + Image::kChannels * crop.left,
            static_cast<std::uint16_t>(weight), sums_.size(), sums_.data());
  }
  std::copy(sums_.begin(), sums_.end(), wide_row_.begin());
}

void FastResizer::blend_columns(int size) {
  const auto with = [&](auto taps) {
    blend_pixels(wide_row_.data(), std::span(column_starts_).first(size), column_weights_.data(),
                 taps, narrow_row_.data());
  };
  switch (column_taps_) {
    case 2:
      return with(std::integral_constant<std::size_t, 2>());
    case 3:
      return with(std::integral_constant<std::size_t, 3>());
    case 4:
      return with(std::integral_constant<std::size_t, 4>());
    case 5:
      return with(std::integral_constant<std::size_t, 5>());
    default:
      return with(column_taps_);
  }
}

}  // namespace ddpbench
