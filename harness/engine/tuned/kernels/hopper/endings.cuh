#pragma once

#include "engine/tuned/kernels/channel.cuh"
#include "engine/tuned/kernels/hopper/ring.cuh"
#include "engine/tuned/kernels/sums.cuh"

// What Hopper's kernels do to a result before they store it. A group has a tile of 64 rows and 64
// channels, and each thread has four pieces of it: two vec8s of each of two rows.
namespace ddpbench {

inline constexpr int kGroupChannels = 64;
inline constexpr int kPieces = 4;
inline constexpr int kTileSums = kPieces * kVec8;
/// Four neighbouring threads have the same rows.
inline constexpr int kQuad = 4;
/// A group's shared memory for values per channel: a bias, and three for an ending.
inline constexpr int kFactorBytes = 4 * kGroupChannels * sizeof(float);

__device__ inline int own_row(int piece) {
  return group_thread() / 32 * 16 + lane() / kQuad + piece / 2 * 8;
}
__device__ inline int own_vec8(int piece) { return piece % 2 * kQuad + thread() % kQuad; }
__device__ inline int own_place(int piece) { return swizzled(own_row(piece), own_vec8(piece)); }

/// Which channel's weights go to a row of the right operand, so that a thread gets whole vec8s.
__device__ inline int channel_at(int row) {
  return row / 32 * 32 + row % 8 / 2 * kVec8 + row / 8 % 4 * 2 + row % 2;
}

__device__ inline Vec8 own_sums(const float* sums, int piece) {
  Vec8 out;
#pragma unroll
  for (int i = 0; i < kVec8; ++i) out[i] = sums[piece % 2 * 16 + i / 2 * 4 + piece / 2 * 2 + i % 2];
  return out;
}

/// The rows of the result that a tile has. There may be fewer than 64, or none.
struct TileRows {
  int first = 0;
  int count = 0;
};

/// What endings have in common. Each adds `apply`, which rounds a piece.
template <HalfType Type>
class Ending {
 public:
  static constexpr HalfType kType = Type;
  /// Whether `extras.x` must be fetched.
  static constexpr bool kReadsX = false;

  __device__ Ending(const ProductArguments& given, int first_channel, float* factors)
      : given_(given), first_channel_(first_channel), factors_(factors) {}

  /// Called with the first tile, and then at each tile's beginning with the next.
  __device__ void look_ahead(TileRows /*rows*/) {}
  __device__ void end_tile(TileRows /*rows*/) {}
  __device__ void store_sums() {}

  __device__ void store(TileRows rows, const uint4 (&pieces)[kPieces]) const {
    const int across = given_.shape.channels / kVec8;
    uint4* out = vectors(given_.out) + (rows.first * across + first_channel_ / kVec8);
#pragma unroll
    for (int k = 0; k < kPieces; ++k) {
      if (own_row(k) < rows.count) out[own_row(k) * across + own_vec8(k)] = pieces[k];
    }
  }

 protected:
  /// A word of a mask has one piece of a whole quad, and each of its threads looks after one word.
  /// -1 past the end.
  __device__ int own_word(TileRows rows) const {
    const int piece = thread() % kQuad;
    if (own_row(piece) >= rows.count) return -1;
    return (rows.first + own_row(piece)) * (given_.shape.channels / 32) + first_channel_ / 32 +
           piece % 2;
  }

  /// Turns a quad's words into each thread's byte of each piece, and back.
  __device__ static unsigned transpose_bytes(unsigned word) {
    const int own = thread() % kQuad;
    unsigned out = 0;
#pragma unroll
    for (int i = 0; i < kQuad; ++i)
      out |= (from_lane(word, lane() - own + i) >> 8 * own & 0xff) << 8 * i;
    return out;
  }

  const ProductArguments& given_;
  int first_channel_;
  float* factors_;
};

template <HalfType Type>
class ReluEnding : public Ending<Type> {
 public:
  using Ending<Type>::Ending;

  __device__ uint4 apply(int piece, bool /*inside*/, Vec8 value, const uint4* /*x*/) {
    mask_ = (piece > 0 ? mask_ : 0) | unsigned{apply_relu(value)} << 8 * piece;
    return narrow<Type>(value);
  }
  __device__ void end_tile(TileRows rows) {
    const unsigned word = this->transpose_bytes(mask_);
    const int at = this->own_word(rows);
    if (at >= 0) reinterpret_cast<unsigned*>(this->given_.relu_mask)[at] = word;
  }

 private:
  unsigned mask_ = 0;
};

/// The gate and the sums are both optional.
template <HalfType Type>
class GateEnding : public Ending<Type> {
 public:
  using Ending<Type>::Ending;

  __device__ void look_ahead(TileRows rows) {
    gates_ = this->transpose_bytes(coming_);
    const auto* words = reinterpret_cast<const unsigned*>(this->given_.gate);
    const int at = this->own_word(rows);
    coming_ = at < 0 ? 0 : words != nullptr ? words[at] : ~0U;
  }
  __device__ uint4 apply(int piece, bool /*inside*/, Vec8 value, const uint4* /*x*/) {
    apply_mask(value, gates_ >> 8 * piece);
    const uint4 rounded = narrow<Type>(value);
    sums_[piece % 2] += widen<Type>(rounded);
    return rounded;
  }
  __device__ void store_sums() {
    if (this->given_.out_sums == nullptr) return;
    add_up<kQuad, 2>(
        this->given_.out_sums + this->first_channel_,
        [&](int vec8, int i) { return sums_[vec8][i]; }, await_own_group);
  }

 private:
  unsigned coming_ = 0;
  unsigned gates_ = 0;
  Vec8 sums_[2];
};

template <HalfType Type>
class MomentsEnding : public Ending<Type> {
 public:
  using Ending<Type>::Ending;

  __device__ uint4 apply(int piece, bool inside, Vec8 value, const uint4* /*x*/) {
    const uint4 rounded = narrow<Type>(value);
    if (inside) moments_.add(piece % 2, widen<Type>(rounded));
    return rounded;
  }
  __device__ void store_sums() {
    double* sums = this->given_.extras.moments + this->first_channel_;
    moments_.store(sums, sums + this->given_.shape.channels, await_own_group);
  }

 private:
  Moments<kQuad, 2> moments_;
};

template <HalfType Type>
class NormGradientEnding : public Ending<Type> {
 public:
  static constexpr bool kReadsX = true;

  __device__ NormGradientEnding(const ProductArguments& given, int first_channel, float* factors)
      : Ending<Type>(given, first_channel, factors) {
    const int channel = group_thread();
    if (channel >= kGroupChannels) return;
    const ChannelNorm own =
        channel_norm(given.extras.norm, first_channel + channel, given.shape.channels);
    factors[channel] = own.scale;
    factors[kGroupChannels + channel] = own.shift;
    factors[2 * kGroupChannels + channel] = static_cast<float>(own.mean);
  }

  __device__ uint4 apply(int piece, bool inside, Vec8 value, const uint4* x) {
    const auto factor = [&](int which) {
      return load_floats(this->factors_ + which * kGroupChannels + own_vec8(piece) * kVec8);
    };
    const uint4 rounded = narrow<Type>(value);
    const Vec8 input = widen<Type>(x[own_place(piece)]);
    Vec8 dy = widen<Type>(inside ? rounded : uint4{});
    undo_relu(dy, input, factor(0), factor(1));
    add_to_sums(sums_[piece % 2], dy, input, factor(2));
    return rounded;
  }
  __device__ void store_sums() {
    double* sums = this->given_.extras.norm.gradient_sums + this->first_channel_;
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      add_up<kQuad, 2>(
          sums + k * this->given_.shape.channels,
          [&](int vec8, int i) { return sums_[vec8][k][i]; }, await_own_group);
    }
  }

 private:
  Vec8 sums_[2][2];
};

/// Adds the bias and the addend's slot to the sums, and applies the ending.
template <class End>
__device__ __forceinline__ void apply_ending(End& ending, TileRows rows, const float* sums,
                                             const float* bias, bool has_addend,
                                             const uint4* addend, const uint4* x,
                                             uint4 (&pieces)[kPieces]) {
#pragma unroll
  for (int k = 0; k < kPieces; ++k) pieces[k] = has_addend ? addend[own_place(k)] : uint4{};
#pragma unroll
  for (int k = 0; k < kPieces; ++k) {
    Vec8 value = own_sums(sums, k);
    value += load_floats(bias + own_vec8(k) * kVec8);
    value += widen<End::kType>(pieces[k]);
    pieces[k] = ending.apply(k, own_row(k) < rows.count, value, x);
  }
}

/// Applies the ending and stores the tile, without a bias or an addend.
template <class End>
__device__ __forceinline__ void finish_tile(End& ending, TileRows rows, const float* sums,
                                            const uint4* x) {
  uint4 pieces[kPieces];
#pragma unroll
  for (int k = 0; k < kPieces; ++k)
    pieces[k] = ending.apply(k, own_row(k) < rows.count, own_sums(sums, k), x);
  ending.store(rows, pieces);
}

}  // namespace ddpbench
