// PBM, PGM and PPM: P1 to P3 hold their samples as text, and P4 to P6 as bytes.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {
namespace {

void check_netpbm(bool holds) {
  if (!holds) throw BadImageError("damaged PPM or PGM file");
}

/// Takes the next number, of at most `digits` digits, after any blanks and comments.
std::uint32_t take_netpbm_number(std::string_view& text, std::size_t digits = 10) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
    if (!text.starts_with('#')) break;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
  std::uint32_t number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + std::min(digits, text.size()), number);
  check_netpbm(error == std::errc());
  text.remove_prefix(end - text.data());
  return number;
}

}  // namespace

void decode_netpbm(ByteView bytes, Image& image) {
  const int kind = bytes[1] - '0';
  const bool in_text = kind <= 3;
  const bool bitmap = kind % 3 == 1;
  const std::size_t channels = kind % 3 == 0 ? 3 : 1;
  std::string_view rest = as_text(bytes).substr(2);
  const std::size_t width = take_netpbm_number(rest);
  const std::size_t height = take_netpbm_number(rest);
  const std::uint32_t highest = bitmap ? 1 : take_netpbm_number(rest);
  require_pixel_limit(width, height);
  const std::size_t sample_bytes = highest > 255 && !in_text ? 2 : 1;
  const std::size_t row_bytes = kind == 4 ? (width + 7) / 8 : width * channels * sample_bytes;
  // One blank ends the header.
  check_netpbm(highest > 0 && highest <= 65535 && rest.size() > row_bytes * height);
  const ByteView raw = bytes.last(rest.size() - 1);

  Bytes levels(highest + 1);
  for (std::uint32_t value = 0; value <= highest; ++value) {
    const double share = bitmap ? 1 - value : static_cast<double>(value) / highest;
    levels[value] = static_cast<std::uint8_t>(std::nearbyint(255 * share));
  }
  const auto sample = [&](const std::uint8_t* row, std::size_t i) -> std::uint32_t {
    if (in_text) return take_netpbm_number(rest, bitmap ? 1 : 10);
    if (bitmap) return (row[i / 8] >> (7 - i % 8)) & 1U;
    return sample_bytes == 2 ? 256U * row[2 * i] + row[2 * i + 1] : row[i];
  };
  image.reshape(width, height);
  std::uint8_t* out = image.pixels.data();
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t i = 0; i < width * channels; ++i) {
      const std::uint8_t level = levels[std::min(sample(&raw[y * row_bytes], i), highest)];
      out = std::fill_n(out, Image::kChannels / channels, level);
    }
  }
}

}  // namespace ddpbench
