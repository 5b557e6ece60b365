#include "engine/data/codecs/decode.hpp"

#include <fmt/core.h>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {

bool is_jpeg(ByteView bytes) { return bytes.size() >= 2 && bytes[0] == 0xFF && bytes[1] == 0xD8; }

void decode_image(ByteView bytes, Image& image) {
  for (const ImageFormat& format : image_formats()) {
    if (!format.matches(as_text(bytes))) continue;
    if (format.decode != nullptr) return format.decode(bytes, image);
    throw BadImageError(
        fmt::format("this build lacks {}, which {} files need", format.library, format.name));
  }
  throw BadImageError(bytes.empty() ? "the file is empty" : "not an image in a known format");
}

}  // namespace ddpbench
