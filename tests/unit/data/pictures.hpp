#pragma once

#include <string>

#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/transforms/random.hpp"

namespace ddpbench {

inline std::string noise_jpeg(std::uint64_t seed, const JpegStyle& style = {}) {
  Image image;
  image.reshape(40, 24);
  Random random({seed});
  for (auto& sample : image.pixels) sample = static_cast<std::uint8_t>(random.bits());
  return encode_jpeg(image, style);
}

inline std::string grey_jpeg(int level) {
  Image image;
  image.reshape(16, 16);
  image.pixels.assign(image.pixels.size(), static_cast<std::uint8_t>(level));
  return encode_jpeg(image, {.quality = 100});
}

/// The message of the Error that `action` throws.
template <typename Error, typename Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace ddpbench

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
