#ifdef DDPBENCH_LIBTIFF

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <memory>
#include <mutex>
#include <string>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {
namespace {

void check_tiff(bool succeeded) {
  if (!succeeded) throw BadImageError("damaged TIFF file");
}

/// A file in memory, behind the functions that TIFFClientOpen takes.
struct TiffSource {
  ByteView bytes;
  toff_t at = 0;

  static TiffSource& of(thandle_t handle) { return *static_cast<TiffSource*>(handle); }
  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }
  static tmsize_t read(thandle_t handle, void* out, tmsize_t wanted) {
    TiffSource& source = of(handle);
    const ByteView rest = source.bytes.subspan(std::min(source.at, size(handle)));
    const std::size_t count = std::min<std::size_t>(wanted, rest.size());
    std::copy_n(rest.begin(), count, static_cast<std::uint8_t*>(out));
    source.at += count;
    return static_cast<tmsize_t>(count);
  }
  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    toff_t& position = of(handle).at;
    return position = offset + (whence == SEEK_SET   ? 0
                                : whence == SEEK_CUR ? position
                                                     : size(handle));
  }
};

template <typename Value>
Value tiff_field(TIFF* tiff, std::uint32_t tag) {
  Value value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

/// Pixels as libtiff packs them, in the order of the file.
struct TiffRaster {
  std::uint32_t width, height;
  std::vector<std::uint32_t> pixels;
  bool premultiplied = false;
};

void read_tiff_colours(TIFF* tiff, TiffRaster& raster) {
  std::uint16_t extras = 0;
  std::uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds) == 1 && extras > 0) {
    // libtiff multiplies the colours by alpha, unless it believes that the file has done so.
    raster.premultiplied = kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    std::vector<std::uint16_t> claimed(extras, EXTRASAMPLE_UNSPECIFIED);
    claimed[0] = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extras, claimed.data());
  }
  std::array<char, 1024> reason{};
  TIFFRGBAImage reader{};
  if (TIFFRGBAImageBegin(&reader, tiff, /*stop on error*/ 1, reason.data()) == 0) {
    throw BadImageError(std::string("unreadable TIFF file: ") + reason.data());
  }
  reader.req_orientation = reader.orientation;
  const int read = TIFFRGBAImageGet(&reader, raster.pixels.data(), raster.width, raster.height);
  TIFFRGBAImageEnd(&reader);
  check_tiff(read != 0);
}

/// One channel of 32-bit numbers, which libtiff does not convert. Pillow clips them.
void read_tiff_numbers(TIFF* tiff, TiffRaster& raster) {
  const bool floats = tiff_field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP;
  check_tiff(TIFFScanlineSize64(tiff) == std::uint64_t{4} * raster.width);
  for (std::uint32_t y = 0; y < raster.height; ++y) {
    check_tiff(TIFFReadScanline(tiff, &raster.pixels[std::size_t{y} * raster.width], y, 0) == 1);
  }
  for (std::uint32_t& pixel : raster.pixels) {
    const float value =
        floats ? std::bit_cast<float>(pixel) : static_cast<float>(static_cast<std::int32_t>(pixel));
    pixel = value > 0 ? 0x010101U * static_cast<std::uint32_t>(std::min(value, 255.F)) : 0;
  }
}

/// Pillow turns a TIFF file upright, and no other format. Orientations are numbered as in EXIF.
void turn_upright(const TiffRaster& raster, int orientation, Image& image) {
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  image.reshape(transposed ? raster.height : raster.width,
                transposed ? raster.width : raster.height);
  std::uint8_t* out = image.pixels.data();
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      std::size_t column = transposed ? y : x;
      std::size_t row = transposed ? x : y;
      if (from_right) column = raster.width - 1 - column;
      if (from_bottom) row = raster.height - 1 - row;
      const std::uint32_t pixel = raster.pixels[row * raster.width + column];
      const std::uint32_t alpha = TIFFGetA(pixel);
      for (std::uint32_t level : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) {
        if (raster.premultiplied) level = alpha == 0 ? 0 : std::min(255U, level * 255 / alpha);
        *out++ = static_cast<std::uint8_t>(level);
      }
    }
  }
}

}  // namespace

void decode_tiff(ByteView bytes, Image& image) {
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  TiffSource source{bytes};
  const std::unique_ptr<TIFF, void (*)(TIFF*)> file(
      TIFFClientOpen(
          "", "rm", &source, TiffSource::read,
          [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, TiffSource::seek,
          [](thandle_t) { return 0; }, TiffSource::size, nullptr, nullptr),
      TIFFClose);
  TIFF* tiff = file.get();
  check_tiff(tiff != nullptr);
  TiffRaster raster{tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                    tiff_field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH)};
  require_pixel_limit(raster.width, raster.height);
  if (TIFFIsTiled(tiff) != 0) {
    require_pixel_limit(tiff_field<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH),
                        tiff_field<std::uint32_t>(tiff, TIFFTAG_TILELENGTH));
  }
  raster.pixels.resize(std::size_t{raster.width} * raster.height);
  if (tiff_field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE) == 32 &&
      tiff_field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL) == 1) {
    read_tiff_numbers(tiff, raster);
  } else {
    read_tiff_colours(tiff, raster);
  }
  turn_upright(raster, tiff_field<std::uint16_t>(tiff, TIFFTAG_ORIENTATION), image);
}

}  // namespace ddpbench

#endif
