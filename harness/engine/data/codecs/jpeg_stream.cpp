#include "engine/data/codecs/jpeg_stream.hpp"

#include <algorithm>
#include <numeric>

namespace ddpbench {
namespace {

// More than the longest block or group of DC values takes.
constexpr std::size_t kPaddingBytes = 512;

bool is_restart(std::uint8_t code) { return code >= 0xD0 && code <= 0xD7; }

/// The place of the next 0xFF that has a byte after it, or else the size.
std::size_t find_escape(ByteView data) {
  if (data.size() < 2) return data.size();
  const void* found = std::memchr(data.data(), kJpegMarker, data.size() - 1);
  return found == nullptr ? data.size() : static_cast<const std::uint8_t*>(found) - data.data();
}

HuffmanTable::Code code_of(unsigned length, std::uint8_t symbol) {
  return {static_cast<std::uint8_t>(length), symbol,
          static_cast<std::uint8_t>(length + symbol % 16U)};
}

}  // namespace

bool scan_ends_image(ByteView scan) {
  for (std::size_t at = find_escape(scan); at < scan.size(); at = find_escape(scan)) {
    const std::uint8_t code = scan[at + 1];
    if (code != 0 && code != kJpegMarker && !is_restart(code)) return code == kJpegEnd;
    scan = scan.subspan(at + 1);
  }
  return false;
}

ScanBits::ScanBits(ByteView& file, Bytes& buffer) {
  buffer.clear();
  for (bool stuffed = true; stuffed;) {
    const std::size_t at = find_escape(file);
    stuffed = at < file.size() && file[at + 1] == 0;  // 0xFF 0x00 stands for 0xFF.
    buffer.insert(buffer.end(), file.data(), file.data() + at + (stuffed ? 1 : 0));
    file = file.subspan(at + (stuffed ? 2 : 0));
  }
  end_ = 8 * buffer.size();
  buffer.resize(buffer.size() + kPaddingBytes);
  data_ = buffer.data();
}

bool HuffmanTable::read(ByteView& segment, unsigned largest_symbol) {
  if (segment.size() < kLongestBits) return false;
  const ByteView counts = segment.first(kLongestBits);
  const std::size_t total = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  if (total > symbols_.size() || segment.size() < kLongestBits + total) return false;
  std::copy_n(segment.data() + kLongestBits, total, symbols_.begin());
  segment = segment.subspan(kLongestBits + total);
  short_codes_ = {};
  unsigned code = 0;
  unsigned index = 0;
  for (unsigned length = 1; length <= kLongestBits; ++length, code *= 2) {
    // No code may be all ones.
    if (code + counts[length - 1] >= 1U << length) return false;
    for (unsigned i = 0; i < counts[length - 1]; ++i, ++code, ++index) {
      if (symbols_[index] > largest_symbol) return false;
      if (length > kShortBits) continue;
      std::fill_n(&short_codes_[code << (kShortBits - length)], 1U << (kShortBits - length),
                  code_of(length, symbols_[index]));
    }
    code_ends_[length] = code;
    symbol_ends_[length] = index;
  }
  return total > 0;
}

HuffmanTable::Code HuffmanTable::find_long(std::uint64_t word) const {
  for (unsigned length = kShortBits + 1; length <= kLongestBits; ++length) {
    const auto code = static_cast<unsigned>(word >> (64 - length));
    if (code >= code_ends_[length]) continue;
    return code_of(length, symbols_[symbol_ends_[length] - (code_ends_[length] - code)]);
  }
  return {};
}

}  // namespace ddpbench
