#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "engine/data/codecs/image.hpp"

// The coded data of a JPEG file, by ITU-T T.81, annexes B and C.
namespace ddpbench {

inline constexpr std::uint8_t kJpegMarker = 0xFF;
inline constexpr std::uint8_t kJpegEnd = 0xD9;

/// Whether the first marker in a scan's data, restart markers apart, is the end of the image.
bool scan_ends_image(ByteView scan);

/// The bits of one scan. Reading is unchecked: ask overrun() after every block.
class ScanBits {
 public:
  /// Moves the data up to the next marker from the front of `file` into `buffer`.
  ScanBits(ByteView& file, Bytes& buffer);

  /// The next 57 bits or more, at the top.
  std::uint64_t peek() const {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t word = 0;
    std::memcpy(&word, data_ + position_ / 8, sizeof word);
    return __builtin_bswap64(word) << (position_ % 8);
  }
  void skip(unsigned count) { position_ += count; }
  /// From 0 to 57 bits.
  std::uint64_t take(unsigned count) {
    const std::uint64_t bits = top(peek(), count);
    position_ += count;
    return bits;
  }
  bool overrun() const { return position_ > end_; }

  static std::uint64_t top(std::uint64_t word, unsigned count) {
    return word >> 1U >> (63 - count);
  }

 private:
  const std::uint8_t* data_;
  std::size_t position_ = 0;
  std::size_t end_;
};

class HuffmanTable {
 public:
  struct alignas(4) Code {
    std::uint8_t length;  ///< 0 if the bits are no code.
    std::uint8_t symbol;
    std::uint8_t total;  ///< With the value that follows, whose size is the symbol's low half.
  };

  /// Takes a table's counts and symbols from the front of a segment. False if it is malformed.
  bool read(ByteView& segment, unsigned largest_symbol);

  /// The code at the top of `word`.
  Code find(std::uint64_t word) const {
    const Code code = short_codes_[word >> (64 - kShortBits)];
    return code.length != 0 ? code : find_long(word);
  }

 private:
  static constexpr unsigned kShortBits = 10;
  static constexpr unsigned kLongestBits = 16;

  Code find_long(std::uint64_t word) const;

  std::array<Code, 1U << kShortBits> short_codes_{};
  // By length: the value after its last code, and the index after that code's symbol.
  std::array<unsigned, kLongestBits + 1> code_ends_{};
  std::array<unsigned, kLongestBits + 1> symbol_ends_{};
  std::array<std::uint8_t, 256> symbols_{};
};

}  // namespace ddpbench
