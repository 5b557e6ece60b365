#pragma once

#include <string>

#include "data/image.hpp"

namespace ddpbench {

/// Throws BadImageError. Like Pillow, it refuses a truncated file and accepts damage that libjpeg
/// only warns about.
void decode_jpeg(ByteView bytes, Image& image);

enum class Chroma { k444, k422, k420, kGrey };

struct JpegStyle {
  int quality = 95;
  Chroma chroma = Chroma::k444;
  bool progressive = false;
};

std::string encode_jpeg(const Image& image, const JpegStyle& style);

}  // namespace ddpbench
