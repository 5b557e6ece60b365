#pragma once

#include <optional>

#include "engine/data/codecs/jpeg_scans.hpp"

namespace ddpbench {

/// Reads the coefficients of one window of a JPEG file, and only finds its way past the others.
/// libjpeg decodes them all, and progressive files to their ends, which is most of a crop's cost.
/// One for each thread.
class CoefficientWindow {
 public:
  /// `file` has a header that libjpeg accepts. Returns false for whatever is unusual: damage,
  /// restart markers, missing scans, or DC scans of single channels. Those are for libjpeg.
  bool read(ByteView file, const Crop& window);

  /// The window, grown left and up to whole blocks.
  const Crop& area() const { return area_; }
  /// A JPEG file of the area's size with this one's tables and no data, to be given the planes.
  ByteView blank_file() const { return blank_file_; }
  std::span<const CoefficientPlane> planes() const { return planes_; }

 private:
  bool read_frame(ByteView segment, const Crop& window);
  bool read_tables(ByteView segment);
  bool read_scan(ByteView segment, ByteView& rest);
  bool read_all_channels(ByteView segment, const ScanBits& bits, ScanBand band, unsigned high_bit);
  const HuffmanTable* table(unsigned kind, unsigned number) const;
  void make_blank_file(ByteView header, std::size_t frame_offset);
  bool complete() const;

  bool progressive_ = false;
  Crop area_{};
  Bytes blank_file_;
  Bytes scan_data_;
  std::vector<CoefficientPlane> planes_;
  std::array<std::optional<HuffmanTable>, 8> tables_;  // Four for DC, then four for AC.
};

}  // namespace ddpbench
