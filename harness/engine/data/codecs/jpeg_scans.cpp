#include "engine/data/codecs/jpeg_scans.hpp"

namespace ddpbench {
namespace {

constexpr unsigned kMostValueBits = 15;
constexpr unsigned kLongestRun = 15;

/// Where each coefficient, in zigzag order, lies in its block.
constexpr std::array<std::uint8_t, 64> kPlaces = [] {
  std::array<std::uint8_t, 64> places{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      const int column = diagonal - row;
      if (row < 8 && column < 8) places[next++] = static_cast<std::uint8_t>(8 * row + column);
    }
  }
  return places;
}();

/// std::popcount is a library call on x86-64 CPUs at large.
unsigned count_ones(std::uint64_t bits) {
  bits -= (bits >> 1U) & 0x5555555555555555U;
  bits = (bits & 0x3333333333333333U) + ((bits >> 2U) & 0x3333333333333333U);
  return (((bits + (bits >> 4U)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U) >> 56U;
}

/// The number in the top `size` bits, which is negative if they start with 0.
int signed_value(std::uint64_t word, unsigned size) {
  const auto bits = static_cast<int>(ScanBits::top(word, size));
  return bits - static_cast<int>((~word >> 63U) * ((1U << size) - 1));
}

/// Reads an AC scan block by block.
class BandReader {
 public:
  BandReader(ScanBits bits, const HuffmanTable& table, ScanBand band)
      : bits_(bits),
        table_(table),
        band_(band),
        in_band_((~std::uint64_t{0} << band.first) & (~std::uint64_t{0} >> (63 - band.last))) {}

  bool start(std::uint64_t& nonzero, CoefficientBlock& block) {
    if (idle_blocks_ > 0) {
      --idle_blocks_;
      return true;
    }
    for (unsigned k = band_.first; k <= band_.last; ++k) {
      const std::uint64_t word = bits_.peek();
      const auto [length, symbol, total] = table_.find(word);
      const unsigned run = symbol / 16U;
      const unsigned size = symbol % 16U;
      bits_.skip(total);
      if (size == 0 && run < kLongestRun) {
        idle_blocks_ = idle_run(run) - 1;
        return length != 0 && !bits_.overrun();
      }
      k += run;
      if (k > band_.last || size + band_.low_bit > kMostValueBits) return false;
      block[kPlaces[k]] = static_cast<std::int16_t>(signed_value(word << length, size) * unit());
      nonzero |= static_cast<std::uint64_t>(size != 0) << k;
    }
    return !bits_.overrun();
  }

  /// New coefficients come as runs over the zero ones, and each older one that a run passes has a
  /// bit of its own. Those bits are gathered, and applied only if the block is `wanted`.
  bool refine(std::uint64_t& nonzero, CoefficientBlock& block, bool wanted) {
    const std::uint64_t older = nonzero & in_band_;
    std::uint64_t zeros = ~nonzero & in_band_;
    std::uint64_t corrections = 0;
    unsigned k = band_.first;
    while (idle_blocks_ == 0 && k <= band_.last) {
      const std::uint64_t word = bits_.peek();
      const auto [length, symbol, total] = table_.find(word);
      const unsigned run = symbol / 16U;
      const unsigned size = symbol % 16U;
      if (length == 0 || size > 1) return false;
      bits_.skip(total);
      if (size == 0 && run < kLongestRun) {
        idle_blocks_ = idle_run(run);
        break;
      }
      for (unsigned i = 0; i < run; ++i) zeros &= zeros - 1;
      if (zeros == 0) return false;
      const auto place = static_cast<unsigned>(std::countr_zero(zeros));
      zeros &= zeros - 1;
      gather(corrections, place - k - run);
      block[kPlaces[place]] =
          static_cast<std::int16_t>(signed_value(word << length, size) * unit());
      nonzero |= std::uint64_t{size} << place;
      k = place + 1;
    }
    if (idle_blocks_ > 0) {
      gather(corrections, count_ones(older >> k));
      --idle_blocks_;
    }
    if (wanted) correct(block, older, corrections);
    return !bits_.overrun();
  }

 private:
  int unit() const { return 1 << band_.low_bit; }

  /// How many blocks, from this one on, have no further new coefficient.
  unsigned idle_run(unsigned size) {
    return (1U << size) + static_cast<unsigned>(bits_.take(size));
  }

  void gather(std::uint64_t& corrections, unsigned count) {
    constexpr unsigned kPiece = 48;
    if (count > kPiece) {
      corrections = corrections << kPiece | bits_.take(kPiece);
      count -= kPiece;
    }
    corrections = corrections << count | bits_.take(count);
  }

  void correct(CoefficientBlock& block, std::uint64_t older, std::uint64_t corrections) const {
    if (corrections == 0) return;
    corrections <<= 64 - count_ones(older);
    for (; corrections != 0; corrections <<= 1U, older &= older - 1) {
      std::int16_t& value = block[kPlaces[std::countr_zero(older)]];
      const int step = static_cast<int>(corrections >> 63U) << band_.low_bit;
      const int sign = value >> 15;  // 0 or -1: a branch here would be taken at random.
      value = static_cast<std::int16_t>(value + ((step ^ sign) - sign));
    }
  }

  ScanBits bits_;
  const HuffmanTable& table_;
  const ScanBand band_;
  const std::uint64_t in_band_;
  unsigned idle_blocks_ = 0;
};

/// Without a table, reads one more bit.
inline bool read_dc(ScanBits& bits, const HuffmanTable* table, unsigned low_bit, int& previous,
                    std::int16_t& value) {
  if (table == nullptr) {
    value = static_cast<std::int16_t>(value | static_cast<int>(bits.take(1) << low_bit));
    return !bits.overrun();
  }
  const std::uint64_t word = bits.peek();
  const auto [length, size, total] = table->find(word);
  bits.skip(total);
  previous += signed_value(word << length, size);
  value = static_cast<std::int16_t>(previous * (1 << low_bit));
  return length != 0 && previous == static_cast<std::int16_t>(previous) && !bits.overrun();
}

/// The AC coefficients of a block of a sequential scan. Each code is looked up in what is left of
/// the word before, so that the lookup need not wait for the next word to load.
template <bool kWanted>
bool read_ac(ScanBits& scan, const HuffmanTable& table, [[maybe_unused]] CoefficientBlock* block) {
  ScanBits bits = scan;
  std::uint64_t ahead = bits.peek();
  for (unsigned k = 1; k < kPlaces.size(); ++k) {
    const HuffmanTable::Code code = table.find(ahead);
    const std::uint64_t word = bits.peek();
    ahead = word << code.total;
    bits.skip(code.total);
    const unsigned run = code.symbol / 16U;
    const unsigned size = code.symbol % 16U;
    if (size == 0 && run < kLongestRun) {
      if (code.length == 0) return false;
      break;
    }
    k += run;
    if constexpr (kWanted) {
      if (k >= kPlaces.size()) return false;
      (*block)[kPlaces[k]] = static_cast<std::int16_t>(signed_value(word << code.length, size));
    }
  }
  scan = bits;
  return !bits.overrun();
}

/// Calls `read` with the channel and the block, null outside the window, in the order of a scan of
/// all channels, up to the window's last row or the first failure.
bool for_each_block(std::span<CoefficientPlane> planes, const auto& read) {
  const CoefficientPlane& first = planes.front();
  const int units_across = (first.columns + first.across - 1) / first.across;
  const int units_down = (first.window.top + first.window.height) / first.down;
  for (int unit = 0; unit < units_across * units_down; ++unit) {
    const int column = unit % units_across;
    const int row = unit / units_across;
    for (std::size_t c = 0; c < planes.size(); ++c) {
      CoefficientPlane& plane = planes[c];
      for (int y = row * plane.down; y < (row + 1) * plane.down; ++y) {
        for (int x = column * plane.across; x < (column + 1) * plane.across; ++x) {
          if (!read(c, plane.block(x, y))) return false;
        }
      }
    }
  }
  return true;
}

}  // namespace

bool read_sequential_scan(ScanBits bits, std::span<const HuffmanTable* const> dc_tables,
                          std::span<const HuffmanTable* const> ac_tables,
                          std::span<CoefficientPlane> planes) {
  std::array<int, 4> previous{};
  std::int16_t unwanted = 0;
  return for_each_block(planes, [&](std::size_t c, CoefficientBlock* block) {
    return read_dc(bits, dc_tables[c], 0, previous[c],
                   block != nullptr ? block->front() : unwanted) &&
           (block != nullptr ? read_ac<true>(bits, *ac_tables[c], block)
                             : read_ac<false>(bits, *ac_tables[c], block));
  });
}

bool read_dc_scan(ScanBits bits, std::span<const HuffmanTable* const> tables, unsigned low_bit,
                  std::span<CoefficientPlane> planes) {
  std::array<int, 4> previous{};
  std::int16_t unwanted = 0;
  return for_each_block(planes, [&](std::size_t c, CoefficientBlock* block) {
    return read_dc(bits, tables.empty() ? nullptr : tables[c], low_bit, previous[c],
                   block != nullptr ? block->front() : unwanted);
  });
}

bool read_ac_scan(ScanBits bits, const HuffmanTable& table, ScanBand band, bool refines,
                  CoefficientPlane& plane) {
  BandReader reader(bits, table, band);
  CoefficientBlock unwanted{};
  std::uint64_t* stored = plane.nonzero.data();
  for (int y = 0; y < plane.rows; ++y) {
    for (int x = 0; x < plane.columns; ++x) {
      CoefficientBlock* wanted = plane.block(x, y);
      CoefficientBlock& block = wanted != nullptr ? *wanted : unwanted;
      std::uint64_t nonzero = *stored;
      const bool sound =
          refines ? reader.refine(nonzero, block, wanted != nullptr) : reader.start(nonzero, block);
      if (!sound) return false;
      *stored++ = nonzero;
    }
  }
  return true;
}

}  // namespace ddpbench
