#pragma once

#include <vector>

#include "engine/data/transforms/resize.hpp"

namespace ddpbench {

/// The filter of resize() in vector instructions. It rounds to 8 bits only once, so a value may
/// differ from resize()'s by one level. One for each thread.
class FastResizer {
 public:
  /// Writes size x size interleaved pixels.
  void resize(const Image& image, const Crop& crop, int size, std::uint8_t* out);

 private:
  void plan_columns(int inputs, int size);
  void blend_rows(const Image& image, const Crop& crop, int size, int y);
  void blend_columns(int size);

  std::size_t column_taps_ = 0;  // The same for every output pixel. Unused taps have weight 0.
  std::vector<int> column_starts_;
  std::vector<float> column_weights_;  // Each is repeated to fill a vector.
  std::vector<std::uint16_t> sums_;
  std::vector<float> wide_row_;
  std::vector<float> narrow_row_;
};

}  // namespace ddpbench
