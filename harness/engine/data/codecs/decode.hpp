#pragma once

#include "engine/data/codecs/image.hpp"

namespace ddpbench {

bool is_jpeg(ByteView bytes);

/// Decodes a whole image, whose content tells its format, as Pillow's convert("RGB") does. Reuses
/// the memory of `image`. Throws BadImageError.
void decode_image(ByteView bytes, Image& image);

}  // namespace ddpbench
