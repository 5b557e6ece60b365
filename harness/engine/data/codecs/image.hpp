#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace ddpbench {

inline constexpr std::size_t kMaxImagePixels = 100'000'000;

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The file's content is not an image that we can use. The message is the reason, without the path.
class BadImageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Crop {
  int left, top, width, height;
};

/// Throws BadImageError above the limit, and for an image without pixels.
void require_pixel_limit(std::size_t width, std::size_t height);

/// Three interleaved 8-bit channels, row after row.
struct Image {
  static constexpr std::size_t kChannels = 3;

  int width = 0;
  int height = 0;
  Bytes pixels;

  /// Keeps the memory and leaves the content unspecified. Throws BadImageError above the limit.
  void reshape(std::size_t new_width, std::size_t new_height);
  /// Takes the colours from as many pixels of four channels.
  void fill_from_rgba(const std::uint8_t* rgba);
  std::size_t row_bytes() const { return kChannels * width; }
  std::uint8_t* row(std::size_t y) { return pixels.data() + y * row_bytes(); }
  const std::uint8_t* row(std::size_t y) const { return pixels.data() + y * row_bytes(); }
};

}  // namespace ddpbench
