#pragma once

#include "engine/data/codecs/image.hpp"

namespace ddpbench {

/// Scales a crop to size x size with an antialiased bilinear filter that sees nothing outside the
/// crop. Rounds as Pillow does: 22-bit weights, and 8 bits after each pass, horizontal first.
void resize(const Image& image, const Crop& crop, int size, Image& scratch, Image& resized);

}  // namespace ddpbench
