#include "engine/data/codecs/decode.hpp"

#include <string_view>

#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/codecs/png.hpp"

namespace ddpbench {

bool is_jpeg(ByteView bytes) { return bytes.size() >= 2 && bytes[0] == 0xFF && bytes[1] == 0xD8; }

void decode_image(ByteView bytes, Image& image) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (is_jpeg(bytes)) {
    decode_jpeg(bytes, image);
  } else if (text.starts_with("\x89PNG")) {
    decode_png(bytes, image);
  } else {
    throw BadImageError(text.empty() ? "the file is empty" : "neither a JPEG nor a PNG file");
  }
}

}  // namespace ddpbench
