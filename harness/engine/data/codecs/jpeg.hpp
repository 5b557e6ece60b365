#pragma once

#include <string>

#include "engine/data/codecs/image.hpp"

namespace ddpbench {

/// Throws BadImageError. Like Pillow, it refuses a truncated file and accepts damage that libjpeg
/// only warns about.
void decode_jpeg(ByteView bytes, Image& image);

struct JpegHeader {
  int width = 0;
  int height = 0;
  bool subsampled = false;
  /// Progressive, or with a scan for each channel.
  bool several_scans = false;
  /// One scan, which runs up to the end marker: decode_jpeg() is sure to accept the file.
  bool intact = false;
  /// What a GPU can decode: intact, Huffman-coded, and grey or YCbCr in 4:4:4, 4:2:2 or 4:2:0.
  bool ordinary = false;
};

/// Decodes nothing. Throws BadImageError only for files that decode_jpeg() refuses.
JpegHeader read_jpeg_header(ByteView bytes);

/// The crop with enough margin that decoding only this part gives the same pixels within the crop.
Crop window_around(const JpegHeader& header, const Crop& crop);

/// Decodes little more than the crop, and returns where in `image` it lies. The pixels, and the
/// files refused, are those of decode_jpeg().
Crop decode_jpeg_crop(ByteView bytes, const JpegHeader& header, const Crop& crop, Image& image);

enum class Chroma { k444, k422, k420, kGrey };

struct JpegStyle {
  int quality = 95;
  Chroma chroma = Chroma::k444;
  bool progressive = false;
};

std::string encode_jpeg(const Image& image, const JpegStyle& style);

}  // namespace ddpbench
