#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/data/codecs/jpeg_stream.hpp"

// The scans of sequential and progressive JPEG files, by ITU-T T.81, annexes F and G. Each reader
// returns false on data that breaks the standard.
namespace ddpbench {

using CoefficientBlock = std::array<std::int16_t, 64>;

/// One channel's coefficients, in blocks of 8 x 8.
struct CoefficientPlane {
  int id = 0;
  int across = 1, down = 1;   ///< Blocks in each unit of a scan of all channels.
  int columns = 0, rows = 0;  ///< Of a scan of this channel, which ends with the window's last row.
  Crop window{};
  std::vector<CoefficientBlock> blocks;  ///< Of the window.
  /// For every block, a bit for each coefficient in zigzag order that is not zero. That is all it
  /// takes to find the way past a block outside the window.
  std::vector<std::uint64_t> nonzero;
  /// How many low bits of each coefficient are yet to come; -1 before its first scan.
  std::array<int, 64> missing_bits{};

  /// Null outside the window.
  CoefficientBlock* block(int x, int y) {
    const bool inside = x >= window.left && x < window.left + window.width && y >= window.top;
    return inside ? &blocks[(y - window.top) * window.width + x - window.left] : nullptr;
  }
};

/// The coefficients, in zigzag order, and the lowest of their bits that a scan holds.
struct ScanBand {
  unsigned first, last, low_bit;
};

/// All coefficients of all planes, with two tables for each plane.
bool read_sequential_scan(ScanBits bits, std::span<const HuffmanTable* const> dc_tables,
                          std::span<const HuffmanTable* const> ac_tables,
                          std::span<CoefficientPlane> planes);
/// `tables` has one for each plane, or is empty in a scan that refines.
bool read_dc_scan(ScanBits bits, std::span<const HuffmanTable* const> tables, unsigned low_bit,
                  std::span<CoefficientPlane> planes);
bool read_ac_scan(ScanBits bits, const HuffmanTable& table, ScanBand band, bool refines,
                  CoefficientPlane& plane);

}  // namespace ddpbench
