#include "engine/data/codecs/image.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ddpbench {

void require_pixel_limit(std::size_t width, std::size_t height) {
  if (width == 0 || height == 0) throw BadImageError("the image has no pixels");
  if (width * height > kMaxImagePixels) {
    throw BadImageError(fmt::format("{} x {} pixels, above the limit of {} million", width, height,
                                    kMaxImagePixels / 1'000'000));
  }
}

void Image::reshape(std::size_t new_width, std::size_t new_height) {
  require_pixel_limit(new_width, new_height);
  width = static_cast<int>(new_width);
  height = static_cast<int>(new_height);
  pixels.resize(row_bytes() * new_height);
}

void Image::fill_from_rgba(const std::uint8_t* rgba) {
  for (std::size_t i = 0; i < pixels.size(); i += kChannels, rgba += 4) {
    std::copy_n(rgba, kChannels, &pixels[i]);
  }
}

}  // namespace ddpbench
