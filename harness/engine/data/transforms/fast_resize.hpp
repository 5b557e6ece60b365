#pragma once

#include <span>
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
  /// Along one axis, the inputs that each output blends.
  struct Filter {
    std::size_t taps = 0;  ///< The same for every output. Unused taps have weight 0.
    std::vector<std::size_t> starts;
    std::vector<std::uint16_t> weights;

    void plan(int inputs, int outputs);
    std::span<const std::uint16_t> weights_of(std::size_t output) const {
      return {&weights[output * taps], taps};
    }
  };

  void blend_columns();

  Filter down_;
  Filter across_;
  // A band of output rows, at each stage.
  std::vector<std::uint16_t> wide_rows_;
  std::vector<std::uint16_t> wide_columns_;
  Bytes columns_;
  Bytes rows_;
};

}  // namespace ddpbench
