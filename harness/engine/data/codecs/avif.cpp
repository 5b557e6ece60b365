#ifdef DDPBENCH_LIBAVIF

#include <avif/avif.h>

#include <memory>
#include <string>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {

void decode_avif(ByteView bytes, Image& image) {
  const auto check = [](avifResult result) {
    if (result == AVIF_RESULT_OK) return;
    throw BadImageError(std::string("unreadable AVIF file: ") + avifResultToString(result));
  };
  const std::unique_ptr<avifDecoder, void (*)(avifDecoder*)> decoder(avifDecoderCreate(),
                                                                     avifDecoderDestroy);
  if (!decoder) throw std::bad_alloc();
  decoder->strictFlags = AVIF_STRICT_DISABLED;  // Common encoders break the strict rules.
  check(avifDecoderSetIOMemory(decoder.get(), bytes.data(), bytes.size()));
  check(avifDecoderParse(decoder.get()));
  require_pixel_limit(decoder->image->width, decoder->image->height);
  check(avifDecoderNextImage(decoder.get()));
  image.reshape(decoder->image->width, decoder->image->height);

  // Asked for three channels, libavif would multiply the colours by alpha.
  Bytes rgba(std::size_t{4} * image.width * image.height);
  avifRGBImage target;
  avifRGBImageSetDefaults(&target, decoder->image);
  target.depth = 8;
  target.pixels = rgba.data();
  target.rowBytes = 4 * image.width;
  check(avifImageYUVToRGB(decoder->image, &target));
  image.fill_from_rgba(rgba.data());
}

}  // namespace ddpbench

#endif
