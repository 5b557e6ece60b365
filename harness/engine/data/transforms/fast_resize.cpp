#include "engine/data/transforms/fast_resize.hpp"

#include <algorithm>
#include <array>

#include "engine/data/transforms/sample_pixel.hpp"

// Blending rows suits vector instructions, as all values of a row have the same weight. So a band
// of blended rows is transposed, and its columns are then blended in the same way.
namespace ddpbench {
namespace {

constexpr std::size_t kBandRows = 16;

/// A level in 16 bits, of which 8 are the fraction.
using Level = std::uint16_t;
constexpr Level kHalfLevel = 128;
constexpr float kWholeWeight = 65535;
/// Each tap is off by up to 1/256 of a level. Up to this factor, the taps of both axes together
/// stay within half a level, and white cannot overflow. resize() takes a crop that shrinks more.
constexpr int kMostReduction = 30;

Level as_level(std::uint8_t value) { return static_cast<Level>(value << 8U); }
Level as_level(Level value) { return value; }

/// The weighted sum of runs of values that lie `pitch` apart.
template <std::size_t kCount, class Value>
std::array<Level, kCount> blend(const Value* in, std::size_t pitch,
                                std::span<const std::uint16_t> weights) {
  std::array<Level, kCount> sums;
  // Each tap rounds down. Start at half of the largest total loss, so that the error has no bias.
  sums.fill(static_cast<Level>(weights.size() / 2));
  for (const std::uint16_t weight : weights) {
    for (std::size_t i = 0; i < kCount; ++i) {
      // Compilers make this a 16-bit multiplication that keeps the high half.
      sums[i] += static_cast<Level>((std::uint32_t{as_level(in[i])} * weight) >> 16U);
    }
    in += pitch;
  }
  return sums;
}

/// Blends rows of `length` values in runs of kRun, whose sums stay in registers.
template <std::size_t kRun = 32 * Image::kChannels>
void blend_rows(const std::uint8_t* in, std::size_t pitch, std::size_t length,
                std::span<const std::uint16_t> weights, Level* __restrict out) {
  if constexpr (kRun > Image::kChannels) {
    if (length < kRun) return blend_rows<Image::kChannels>(in, pitch, length, weights, out);
  }
  for (std::size_t next = 0; next < length; next += kRun) {
    const std::size_t at = std::min(next, length - kRun);  // The last run may overlap.
    const auto sums = blend<kRun>(in + at, pitch, weights);
    for (std::size_t i = 0; i < kRun; ++i) out[at + i] = sums[i];
  }
}

void to_columns(const Level* __restrict rows, std::size_t length, Level* __restrict columns) {
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t y = 0; y < kBandRows; ++y) columns[i * kBandRows + y] = rows[y * length + i];
  }
}

void to_rows(const std::uint8_t* __restrict columns, std::size_t length,
             std::uint8_t* __restrict rows) {
#ifndef __clang__
#pragma GCC ivdep  // The rows do not overlap.
#endif
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t y = 0; y < kBandRows; ++y) rows[y * length + i] = columns[i * kBandRows + y];
  }
}

}  // namespace

// A CPU with AVX2 runs a copy that was compiled for it, and gets the same pixels.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default"), flatten))
#endif
void FastResizer::resize(const Image& image, const Crop& crop, int size, std::uint8_t* out) {
  if (std::max(crop.width, crop.height) > kMostReduction * size) {
    Image scratch;
    Image resized;
    ddpbench::resize(image, crop, size, scratch, resized);
    std::copy(resized.pixels.begin(), resized.pixels.end(), out);
    return;
  }
  down_.plan(crop.height, size);
  across_.plan(crop.width, size);
  const std::size_t wide = Image::kChannels * crop.width;
  const std::size_t narrow = Image::kChannels * size;
  wide_rows_.resize(kBandRows * wide);
  wide_columns_.resize(kBandRows * wide);
  columns_.resize(kBandRows * narrow);
  rows_.resize(kBandRows * narrow);
  for (std::size_t top = 0; top < down_.starts.size(); top += kBandRows) {
    const std::size_t count = std::min(kBandRows, size - top);
    for (std::size_t y = 0; y < count; ++y) {
      blend_rows(image.row(crop.top + down_.starts[top + y]) + Image::kChannels * crop.left,
                 image.row_bytes(), wide, down_.weights_of(top + y), &wide_rows_[y * wide]);
    }
    to_columns(wide_rows_.data(), wide, wide_columns_.data());
    blend_columns();
    to_rows(columns_.data(), narrow, rows_.data());
    out = std::copy_n(rows_.data(), count * narrow, out);
  }
}

void FastResizer::Filter::plan(int inputs, int outputs) {
  const float scale = static_cast<float>(inputs) / static_cast<float>(outputs);
  std::vector<TentTaps> tents;
  tents.reserve(outputs);
  taps = 0;
  for (int output = 0; output < outputs; ++output) {
    const TentTaps& tent = tents.emplace_back(output, inputs, scale);
    taps = std::max<std::size_t>(taps, tent.end - tent.begin);
  }
  starts.resize(outputs);
  weights.assign(taps * outputs, 0);
  for (int output = 0; output < outputs; ++output) {
    const TentTaps& tent = tents[output];
    starts[output] = std::min<std::size_t>(tent.begin, inputs - taps);
    float total = 0;
    for (int input = tent.begin; input < tent.end; ++input) total += tent.weight(input);
    const float share = kWholeWeight / total;
    for (int input = tent.begin; input < tent.end; ++input) {
      const float weight = std::clamp(tent.weight(input) * share + 0.5F, 0.0F, kWholeWeight);
      weights[output * taps + input - starts[output]] = static_cast<std::uint16_t>(weight);
    }
  }
}

void FastResizer::blend_columns() {
  constexpr std::size_t kColumn = Image::kChannels * kBandRows;
  const Level* in = wide_columns_.data();
  std::uint8_t* out = columns_.data();
  for (std::size_t x = 0; x < across_.starts.size(); ++x) {
    const Level* first = in + kColumn * across_.starts[x];
    for (const Level sum : blend<kColumn>(first, kColumn, across_.weights_of(x))) {
      *out++ = static_cast<Level>(sum + kHalfLevel) >> 8U;
    }
  }
}

}  // namespace ddpbench
