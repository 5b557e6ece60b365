#include "engine/data/codecs/decode.hpp"
#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/transforms/augment.hpp"
#include "engine/data/transforms/fast_resize.hpp"
#include "fuzz.hpp"

// The path of `decoder: fast`. It must refuse the same files as decoding everything does.
void ddpbench::read_bytes(std::string_view text, const Scratch& /*folder*/) {
  constexpr int kSize = 8;
  constexpr std::int64_t kMostPixels = 100'000;  // Larger images only take longer.
  const Bytes bytes(text.begin(), text.end());
  const auto accepts = [](const auto& decode) {
    try {
      decode();
      return true;
    } catch (const BadImageError&) {
      return false;
    }
  };
  if (!is_jpeg(bytes)) {
    Image other;
    accepts([&] { decode_image(bytes, other); });
    return;
  }
  JpegHeader header;
  if (!accepts([&] { header = read_jpeg_header(bytes); })) return;
  if (std::int64_t{header.width} * header.height > kMostPixels) return;

  Random random({bytes.size()});
  const Crop crop = draw_augmentation(header.width, header.height, random).crop;
  Image image;
  const bool fast = accepts([&] {
    const Crop decoded = decode_jpeg_crop(bytes, header, crop, image);
    Bytes resized(Image::kChannels * kSize * kSize);
    FastResizer().resize(image, decoded, kSize, resized.data());
  });
  if (fast != accepts([&] { decode_jpeg(bytes, image); })) std::abort();
}
