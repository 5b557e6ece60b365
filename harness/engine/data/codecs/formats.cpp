#include "engine/data/codecs/formats.hpp"

#include <algorithm>

#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/codecs/png.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

#ifdef DDPBENCH_LIBAVIF
constexpr auto kAvifDecoder = decode_avif;
#else
constexpr auto kAvifDecoder = nullptr;
#endif
#ifdef DDPBENCH_GIFLIB
constexpr auto kGifDecoder = decode_gif;
#else
constexpr auto kGifDecoder = nullptr;
#endif
#ifdef DDPBENCH_LIBTIFF
constexpr auto kTiffDecoder = decode_tiff;
#else
constexpr auto kTiffDecoder = nullptr;
#endif
#ifdef DDPBENCH_LIBWEBP
constexpr auto kWebpDecoder = decode_webp;
#else
constexpr auto kWebpDecoder = nullptr;
#endif

using Content = std::string_view;

bool holds_at(Content content, std::size_t offset, std::string_view mark) {
  return content.size() >= offset && content.substr(offset).starts_with(mark);
}

bool is_tiff(Content content) {
  using namespace std::string_view_literals;
  const Content start = content.substr(0, 4);  // The last two are BigTIFF.
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

constexpr ImageFormat kImageFormats[] = {
    {"JPEG", "jpg jpeg", [](Content c) { return c.starts_with("\xFF\xD8"); }, decode_jpeg},
    {"PNG", "png", [](Content c) { return c.starts_with("\x89PNG"); }, decode_png},
    {"BMP", "bmp", [](Content c) { return c.starts_with("BM"); }, decode_bmp},
    {"PPM", "ppm pgm",
     [](Content c) { return c.size() > 1 && c[0] == 'P' && c[1] >= '1' && c[1] <= '6'; },
     decode_netpbm},
    {"TIFF", "tif tiff", is_tiff, kTiffDecoder, "libtiff"},
    {"WebP", "webp", [](Content c) { return c.starts_with("RIFF") && holds_at(c, 8, "WEBP"); },
     kWebpDecoder, "libwebp"},
    {"GIF", "", [](Content c) { return c.starts_with("GIF8"); }, kGifDecoder, "giflib"},
    {"AVIF", "", [](Content c) { return holds_at(c, 4, "ftypavi"); }, kAvifDecoder, "libavif"}};

}  // namespace

std::span<const ImageFormat> image_formats() { return kImageFormats; }

const ImageFormat* format_named_by(std::string_view file_name) {
  const std::size_t dot = file_name.rfind('.');
  if (dot == std::string_view::npos || dot + 1 == file_name.size()) return nullptr;
  const std::string extension = lower(file_name.substr(dot + 1));
  for (const ImageFormat& format : kImageFormats) {
    if (std::ranges::count(split(format.extensions, ' '), extension) > 0) return &format;
  }
  return nullptr;
}

}  // namespace ddpbench
