#ifdef DDPBENCH_LIBWEBP

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {
namespace {

bool decode_first_webp_frame(ByteView bytes, Image& image) {
  const WebPData data{bytes.data(), bytes.size()};
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* rgba = nullptr;
  int time_ms = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &rgba, &time_ms) == 0) return false;
  image.fill_from_rgba(rgba);
  return true;
}

}  // namespace

void decode_webp(ByteView bytes, Image& image) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(bytes.data(), bytes.size(), &features) != VP8_STATUS_OK) {
    throw BadImageError("damaged WebP file");
  }
  image.reshape(features.width, features.height);
  const bool decoded =
      features.has_animation != 0
          ? decode_first_webp_frame(bytes, image)
          : WebPDecodeRGBInto(bytes.data(), bytes.size(), image.pixels.data(), image.pixels.size(),
                              static_cast<int>(image.row_bytes())) != nullptr;
  if (!decoded) throw BadImageError("damaged WebP file");
}

}  // namespace ddpbench

#endif
