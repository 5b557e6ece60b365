// Windows and OS/2 bitmaps: with a palette, run lengths or bit masks.

#include <algorithm>
#include <array>
#include <bit>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {
namespace {

class BmpDecoder {
 public:
  explicit BmpDecoder(ByteView bytes) : bytes_(bytes) {}

  void decode(Image& image) {
    read_header();
    if (compression_ == kRuns8 || compression_ == kRuns4) return read_runs(image);
    const std::size_t row_bytes = (width_ * bits_ + 7) / 8;
    const std::size_t stride = (row_bytes + 3) / 4 * 4;
    number(start_ + stride * (height_ - 1) + row_bytes - 1, 1);  // The last byte must be there.
    image.reshape(width_, height_);
    for (std::size_t y = 0; y < height_; ++y) {
      const std::uint8_t* in = &bytes_[start_ + y * stride];
      std::uint8_t* out = row_of(image, y);
      for (std::size_t x = 0; x < width_; ++x) out = std::ranges::copy(colour_at(in, x), out).out;
    }
  }

 private:
  using Colour = std::array<std::uint8_t, 3>;
  enum Compression : std::uint32_t { kNone, kRuns8, kRuns4, kMasks };
  static constexpr std::size_t kFileHeaderBytes = 14;

  std::uint32_t number(std::size_t offset, std::size_t size) const {
    if (offset + size > bytes_.size()) throw BadImageError("damaged BMP file: it ends early");
    std::uint32_t value = 0;
    while (size-- > 0) value = value << 8U | bytes_[offset + size];
    return value;
  }

  void read_header() {
    start_ = number(10, 4);
    const std::size_t header_bytes = number(kFileHeaderBytes, 4);
    const bool os2 = header_bytes == 12;
    const std::int64_t rows = static_cast<std::int32_t>(os2 ? number(20, 2) : number(22, 4));
    width_ = number(18, os2 ? 2 : 4);
    height_ = rows < 0 ? -rows : rows;
    top_down_ = rows < 0;
    bits_ = number(os2 ? 24 : 28, 2);
    compression_ = os2 ? 0 : number(30, 4);
    const bool indexed = bits_ == 1 || bits_ == 4 || bits_ == 8;
    const bool direct = bits_ == 16 || bits_ == 24 || bits_ == 32;
    const bool known = compression_ == kNone    ? indexed || direct
                       : compression_ == kRuns8 ? bits_ == 8
                       : compression_ == kRuns4 ? bits_ == 4
                                                : compression_ == kMasks && direct;
    if (!known || (!os2 && header_bytes < 40)) throw BadImageError("an unknown kind of BMP file");
    require_pixel_limit(width_, height_);

    if (compression_ == kMasks) {
      masks_ = {number(54, 4), number(58, 4), number(62, 4)};
    } else if (bits_ == 16) {
      masks_ = {0x7C00, 0x3E0, 0x1F};
    }
    // Some writers give no place for the pixels, or forget the palette before them.
    const std::size_t headers_end = kFileHeaderBytes + header_bytes;
    if (start_ == 0) start_ = headers_end + (compression_ == kMasks && header_bytes == 40 ? 12 : 0);
    if (!indexed) return;
    const std::size_t entry_bytes = os2 ? 3 : 4;
    const std::size_t listed = os2 ? 0 : number(46, 4);
    const std::size_t colours = std::min(listed > 0 ? listed : 1U << bits_, palette_.size());
    for (std::size_t i = 0; i < colours; ++i) {
      palette_[i] = unpack(number(headers_end + i * entry_bytes, 3));
    }
    if (start_ == headers_end) start_ += colours * entry_bytes;
  }

  Colour unpack(std::uint32_t pixel) const {
    Colour colour{};
    for (std::size_t c = 0; c < colour.size(); ++c) {
      if (masks_[c] == 0) continue;
      const int shift = std::countr_zero(masks_[c]);
      const std::uint64_t value = (pixel & masks_[c]) >> shift;
      const std::uint64_t highest = masks_[c] >> shift;
      colour[c] = static_cast<std::uint8_t>(highest == 255 ? value : value * 255 / highest);
    }
    return colour;
  }

  Colour colour_at(const std::uint8_t* row, std::size_t x) const {
    const std::uint8_t* at = row + x * bits_ / 8;
    if (bits_ <= 8) return palette_[(*at >> (8 - bits_ - x * bits_ % 8)) & ((1U << bits_) - 1)];
    if (bits_ > 16 && compression_ == kNone) return {at[2], at[1], at[0]};
    return unpack(number(at - bytes_.data(), bits_ / 8));
  }

  std::uint8_t* row_of(Image& image, std::size_t y) const {
    return image.row(top_down_ ? y : height_ - 1 - y);
  }

  /// Pairs of a count and a colour. A count of 0 starts a command.
  void read_runs(Image& image) const {
    constexpr std::size_t kEndOfRow = 0, kEndOfImage = 1, kMove = 2;
    image.reshape(width_, height_);
    for (std::size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = palette_[0][i % 3];
    std::size_t x = 0;
    std::size_t y = 0;
    const auto put = [&](const Colour& colour) {
      if (x < width_) std::ranges::copy(colour, row_of(image, y) + Image::kChannels * x);
      ++x;
    };
    for (std::size_t at = start_; y < height_ && (y + 1 < height_ || x < width_); at += 2) {
      const std::size_t count = number(at, 1);
      const std::size_t command = number(at + 1, 1);
      if (count > 0) {
        for (std::size_t i = 0; i < count; ++i) put(colour_at(&bytes_[at + 1], i % (8 / bits_)));
      } else if (command == kEndOfRow) {
        x = 0;
        ++y;
      } else if (command == kEndOfImage) {
        break;
      } else if (command == kMove) {
        x += number(at + 2, 1);
        y += number(at + 3, 1);
        at += 2;
      } else {  // That many pixels follow, padded to whole pairs of bytes.
        const std::size_t length = (command * bits_ + 7) / 8;
        number(at + 1 + length, 1);
        for (std::size_t i = 0; i < command; ++i) put(colour_at(&bytes_[at + 2], i));
        at += length + length % 2;
      }
    }
  }

  ByteView bytes_;
  std::size_t start_ = 0;
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  bool top_down_ = false;
  std::uint32_t bits_ = 0;
  std::uint32_t compression_ = kNone;
  std::array<std::uint32_t, 3> masks_{0xFF0000, 0xFF00, 0xFF};
  std::array<Colour, 256> palette_{};
};

}  // namespace

void decode_bmp(ByteView bytes, Image& image) { BmpDecoder(bytes).decode(image); }

}  // namespace ddpbench
