#pragma once

#include "engine/data/codecs/image.hpp"

namespace ddpbench {

/// Drops alpha, ignores gamma and keeps the high byte of 16-bit samples. Throws BadImageError.
void decode_png(ByteView bytes, Image& image);

}  // namespace ddpbench
