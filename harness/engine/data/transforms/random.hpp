#pragma once

#include <cstdint>
#include <initializer_list>

namespace ddpbench {

/// Scrambles 64 bits: the output function of SplitMix64 (Steele, Lea and Flood, 2014).
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// Random numbers that follow from a list of keys. Unlike <random>'s, they are the same with every
/// standard library, and a generator is cheap enough to make one for each image.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> keys) {
    for (const auto key : keys) state_ = scramble(bits() ^ key);
  }

  std::uint64_t bits() { return scramble(state_ += 0x9E3779B97F4A7C15U); }
  /// In [0, count).
  int below(int count) { return static_cast<int>(bits() % static_cast<std::uint64_t>(count)); }
  /// In [low, high).
  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace ddpbench
