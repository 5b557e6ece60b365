#include "data/image.hpp"

#include <fmt/core.h>

namespace ddpbench {

void Image::reshape(std::size_t new_width, std::size_t new_height) {
  if (new_width * new_height > kMaxImagePixels) {
    throw BadImageError(fmt::format("{} x {} pixels, above the limit of {} million", new_width,
                                    new_height, kMaxImagePixels / 1'000'000));
  }
  width = static_cast<int>(new_width);
  height = static_cast<int>(new_height);
  pixels.resize(row_bytes() * new_height);
}

}  // namespace ddpbench
