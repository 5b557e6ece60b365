#include "engine/data/codecs/coefficient_window.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"

// Marker codes and segment layouts are those of ITU-T T.81, annex B.
namespace ddpbench {
namespace {

constexpr std::uint8_t kBaselineFrame = 0xC0;
constexpr std::uint8_t kProgressiveFrame = 0xC2;
constexpr std::uint8_t kHuffmanTables = 0xC4;
constexpr std::uint8_t kScan = 0xDA;
constexpr std::uint8_t kQuantisers = 0xDB;
constexpr std::uint8_t kRestartInterval = 0xDD;
constexpr unsigned kTablesOfAKind = 4;
constexpr unsigned kHighestLowBit = 13;

bool is_comment(std::uint8_t code) { return code == 0xFE || (code >= 0xE0 && code <= 0xEF); }
int number_at(ByteView bytes, std::size_t at) { return 256 * bytes[at] + bytes[at + 1]; }

/// Notes a scan's bits, if they are the next of each of its coefficients.
bool advance(CoefficientPlane& plane, ScanBand band, unsigned high_bit) {
  for (unsigned k = band.first; k <= band.last; ++k) {
    if (plane.missing_bits[k] != (high_bit == 0 ? -1 : static_cast<int>(high_bit))) return false;
    plane.missing_bits[k] = static_cast<int>(band.low_bit);
  }
  return true;
}

}  // namespace

bool CoefficientWindow::read(ByteView file, const Crop& window) {
  for (auto& each : tables_) each.reset();
  blank_file_.clear();
  std::size_t frame_offset = 0;
  for (ByteView rest = file.subspan(2); rest.size() >= 2 && rest[0] == kJpegMarker;) {
    const std::uint8_t code = rest[1];
    const bool in_header = blank_file_.empty();
    if (code == kJpegEnd) return !in_header && complete();
    const std::size_t length = rest.size() < 4 ? 0 : number_at(rest, 2);
    if (length < 2 || rest.size() < 2 + length) return false;
    const ByteView segment = rest.subspan(4, length - 2);
    rest = rest.subspan(2 + length);
    bool usual = is_comment(code) || (code == kQuantisers && in_header);
    if ((code == kBaselineFrame || code == kProgressiveFrame) && frame_offset == 0) {
      progressive_ = code == kProgressiveFrame;
      frame_offset = segment.data() - file.data();
      usual = read_frame(segment, window);
    } else if (code == kHuffmanTables) {
      usual = read_tables(segment);
    } else if (code == kRestartInterval) {
      usual = segment.size() == 2 && number_at(segment, 0) == 0;
    } else if (code == kScan && frame_offset != 0) {
      if (in_header) make_blank_file(file.first(file.size() - rest.size()), frame_offset);
      usual = read_scan(segment, rest);
    }
    if (!usual) return false;
  }
  return false;
}

bool CoefficientWindow::read_frame(ByteView segment, const Crop& window) {
  const std::size_t channels = segment.size() > 5 ? segment[5] : 0;
  if ((channels != 1 && channels != 3) || segment.size() != 6 + 3 * channels) return false;
  planes_.resize(channels);
  for (std::size_t c = 0; c < channels; ++c) {
    CoefficientPlane& plane = planes_[c];
    plane.id = segment[6 + 3 * c];
    plane.across = segment[7 + 3 * c] / 16;
    plane.down = segment[7 + 3 * c] % 16;
    const int most = c == 0 && channels > 1 ? 2 : 1;
    if (plane.across < 1 || plane.across > most || plane.down < 1 || plane.down > most)
      return false;
    if (c > 0 && plane.id <= planes_[c - 1].id) return false;
  }
  const int unit_width = 8 * planes_[0].across;
  const int unit_height = 8 * planes_[0].down;
  const int left = window.left / unit_width;
  const int top = window.top / unit_height;
  area_ = {left * unit_width, top * unit_height, window.width + window.left % unit_width,
           window.height + window.top % unit_height};
  for (CoefficientPlane& plane : planes_) {
    plane.window = {left * plane.across, top * plane.down,
                    divided_up(area_.width, unit_width) * plane.across,
                    divided_up(area_.height, unit_height) * plane.down};
    plane.columns = divided_up(number_at(segment, 3) * plane.across, unit_width);
    plane.rows = std::min(divided_up(number_at(segment, 1) * plane.down, unit_height),
                          plane.window.top + plane.window.height);
    plane.blocks.resize(static_cast<std::size_t>(plane.window.width) * plane.window.height);
    std::memset(plane.blocks.data(), 0, plane.blocks.size() * sizeof(CoefficientBlock));
    plane.nonzero.assign(static_cast<std::size_t>(plane.columns) * plane.rows, 0);
    plane.missing_bits.fill(-1);
  }
  return true;
}

bool CoefficientWindow::read_tables(ByteView segment) {
  while (!segment.empty()) {
    const unsigned kind = segment[0] / 16U;
    const unsigned number = segment[0] % 16U;
    segment = segment.subspan(1);
    if (kind > 1 || number >= kTablesOfAKind) return false;
    HuffmanTable& made = tables_.at(kind * kTablesOfAKind + number).emplace();
    if (!made.read(segment, /*largest_symbol=*/kind == 0 ? 15 : 255)) return false;
  }
  return true;
}

const HuffmanTable* CoefficientWindow::table(unsigned kind, unsigned number) const {
  if (number >= kTablesOfAKind) return nullptr;
  const auto& found = tables_.at(kind * kTablesOfAKind + number);
  return found ? &*found : nullptr;
}

bool CoefficientWindow::read_scan(ByteView segment, ByteView& rest) {
  const std::size_t channels = segment.empty() ? 0 : segment[0];
  if (channels == 0 || segment.size() != 4 + 2 * channels) return false;
  const ByteView tail = segment.last(3);
  const ScanBand band{tail[0], tail[1], tail[2] % 16U};
  const unsigned high_bit = tail[2] / 16U;
  if (band.first > band.last || band.last > 63 || band.low_bit > kHighestLowBit ||
      (high_bit != 0 && high_bit != band.low_bit + 1)) {
    return false;
  }
  const ScanBits bits(rest, scan_data_);
  if (band.first > 0) {
    const auto plane = std::find_if(planes_.begin(), planes_.end(),
                                    [&](const auto& each) { return each.id == segment[1]; });
    const HuffmanTable* codes = table(1, segment[2] % 16U);
    return progressive_ && channels == 1 && plane != planes_.end() && plane->missing_bits[0] >= 0 &&
           codes != nullptr && advance(*plane, band, high_bit) &&
           read_ac_scan(bits, *codes, band, high_bit != 0, *plane);
  }
  return channels == planes_.size() && read_all_channels(segment, bits, band, high_bit);
}

bool CoefficientWindow::read_all_channels(ByteView segment, const ScanBits& bits, ScanBand band,
                                          unsigned high_bit) {
  if (progressive_ ? band.last != 0 : band.last != 63 || band.low_bit + high_bit != 0) return false;
  std::vector<const HuffmanTable*> dc;
  std::vector<const HuffmanTable*> ac;
  for (std::size_t c = 0; c < planes_.size(); ++c) {
    if (segment[1 + 2 * c] != planes_[c].id || !advance(planes_[c], band, high_bit)) return false;
    const unsigned numbers = segment[2 + 2 * c];
    if (high_bit == 0 && dc.emplace_back(table(0, numbers / 16)) == nullptr) return false;
    if (!progressive_ && ac.emplace_back(table(1, numbers % 16)) == nullptr) return false;
  }
  return progressive_ ? read_dc_scan(bits, dc, band.low_bit, planes_)
                      : read_sequential_scan(bits, dc, ac, planes_);
}

void CoefficientWindow::make_blank_file(ByteView header, std::size_t frame_offset) {
  blank_file_.assign(header.begin(), header.end());
  blank_file_.push_back(kJpegMarker);
  blank_file_.push_back(kJpegEnd);
  std::size_t at = frame_offset + 1;
  for (const int side : {area_.height, area_.width}) {
    blank_file_[at++] = static_cast<std::uint8_t>(side / 256);
    blank_file_[at++] = static_cast<std::uint8_t>(side % 256);
  }
}

bool CoefficientWindow::complete() const {
  return std::all_of(planes_.begin(), planes_.end(), [](const CoefficientPlane& plane) {
    return plane.missing_bits == decltype(plane.missing_bits){};
  });
}

}  // namespace ddpbench
