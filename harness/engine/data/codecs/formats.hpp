#pragma once

#include <span>
#include <string_view>

#include "engine/data/codecs/image.hpp"

// The image formats. Each decoder gives the first frame as Pillow's convert("RGB") does, and throws
// BadImageError.
namespace ddpbench {

void decode_avif(ByteView bytes, Image& image);
void decode_bmp(ByteView bytes, Image& image);
void decode_gif(ByteView bytes, Image& image);
void decode_netpbm(ByteView bytes, Image& image);
void decode_tiff(ByteView bytes, Image& image);
void decode_webp(ByteView bytes, Image& image);

struct ImageFormat {
  std::string_view name;
  /// Those under which torchvision's ImageFolder lists a file, with spaces between them.
  std::string_view extensions;
  bool (*matches)(std::string_view content);
  /// Null in a build without the library.
  void (*decode)(ByteView bytes, Image& image);
  std::string_view library;
};

std::span<const ImageFormat> image_formats();

/// By the extension, in any letter case. Null for a file that ImageFolder does not list.
const ImageFormat* format_named_by(std::string_view file_name);

}  // namespace ddpbench
