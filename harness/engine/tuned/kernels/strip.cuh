#pragma once

#include <algorithm>

#include "engine/tuned/kernels/channel.cuh"
#include "engine/tuned/kernels/vec8.cuh"

// How the memory-bound kernels share out a matrix of pixels: a block takes a strip of at most 128
// channels and a run of rows, and each thread stays with one vec8 of channels.
namespace ddpbench {

inline constexpr int kStripThreads = 256;
inline constexpr int kWidestStrip = 128;
/// Rows that a thread loads before it uses the first.
inline constexpr int kRowsInFlight = 4;

struct StripPlan {
  int lanes = 0;  ///< Threads side by side.
  int strips = 0;
  int block_rows = 0;
  int blocks = 0;
  /// A kernel that starts where the one before it ended finds those rows in the L2 cache.
  bool backwards = false;
};

enum class StripWork { map, sum };

/// Sums get fewer and longer blocks, as each block ends with atomic additions.
inline StripPlan plan_strips(Pixels shape, StripWork work, bool backwards) {
  check_shape(shape);
  const int across = shape.channels / kVec8;
  const int lanes = across > 8 ? kWidestStrip / kVec8 : 8;
  const int strips = divide_up(across, lanes);
  const int round_rows = kRowsInFlight * kStripThreads / lanes;
  const int wanted_blocks = multiprocessors() * (work == StripWork::sum ? 4 : 8);
  const int rounds =
      std::min(divide_up(std::int64_t{divide_up(shape.rows, round_rows)} * strips, wanted_blocks),
               work == StripWork::sum ? 16 : 4);
  const int block_rows = rounds * round_rows;
  return {lanes, strips, block_rows, strips * divide_up(shape.rows, block_rows), backwards};
}

class Strip {
 public:
  __device__ Strip(const StripPlan& plan, const Pixels& shape)
      : lanes_(plan.lanes), across_(shape.channels / kVec8) {
    const int block = static_cast<int>(plan.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
    first_vec8_ = block % plan.strips * lanes_;
    first_row_ = block / plan.strips * plan.block_rows;
    end_row_ = min(first_row_ + plan.block_rows, shape.rows);
  }

  __device__ int first_row() const { return first_row_; }
  __device__ int rows() const { return end_row_ - first_row_; }
  /// Where this thread's vec8 of a row is.
  __device__ int at(int row) const { return row * across_ + first_vec8_ + place(); }
  __device__ bool has_vec8() const { return first_vec8_ + place() < across_; }

  /// The first threads also look after one channel each.
  __device__ int channel() const { return first_vec8_ * kVec8 + thread(); }
  __device__ bool has_channel() const {
    return thread() < lanes_ * kVec8 && channel() < across_ * kVec8;
  }
  /// True in one thread of the grid for each channel.
  __device__ bool stores_channel() const { return has_channel() && first_row_ == 0; }

  /// Turns `Count` values per channel, from the threads that have one, into each thread's vectors.
  /// Two calls with one `Count` need a barrier between them, as do two of `gather`.
  template <int Count>
  __device__ void spread(const float (&own)[Count], Vec8 (&out)[Count]) const {
    __shared__ float table[Count][kWidestStrip];
    if (thread() < kWidestStrip) {
#pragma unroll
      for (int k = 0; k < Count; ++k) table[k][thread()] = own[k];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Count; ++k) {
#pragma unroll
      for (int i = 0; i < kVec8; ++i) out[k][i] = table[k][place() * kVec8 + i];
    }
  }

  /// The reverse: adds all threads' vectors up, for the threads that have a channel.
  template <int Count>
  __device__ void gather(const Vec8 (&own)[Count], float (&out)[Count]) const {
    __shared__ float4 table[Count][2 * kStripThreads];
#pragma unroll
    for (int k = 0; k < Count; ++k) store_floats(&table[k][2 * thread()].x, own[k]);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      out[k] = 0;
      if (!has_channel()) continue;
      const auto* values = reinterpret_cast<const float*>(table[k]);
      for (int i = thread(); i < kStripThreads * kVec8; i += lanes_ * kVec8) out[k] += values[i];
    }
  }

  /// Calls `use(row, load(row))` for this thread's rows.
  template <int InFlight = kRowsInFlight, class Load, class Use>
  __device__ void walk(Load load, Use use) const {
    if (!has_vec8()) return;
    const int step = kStripThreads / lanes_;
    for (int row = first_row_ + thread() / lanes_; row < end_row_; row += InFlight * step) {
      decltype(load(0)) held[InFlight];
#pragma unroll
      for (int i = 0; i < InFlight; ++i) held[i] = load(min(row + i * step, end_row_ - 1));
#pragma unroll
      for (int i = 0; i < InFlight; ++i) {
        if (row + i * step < end_row_) use(row + i * step, held[i]);
      }
    }
  }

  /// For the threads that have a channel: the mean of `value(row)` and of its square over a few of
  /// all the rows, the same in every block. Steps of the golden ratio avoid the images' period.
  template <class Value>
  __device__ float2 sample(int all_rows, Value value) const {
    constexpr std::uint32_t kGoldenStep = 2654435769U;
    const int step = kStripThreads / lanes_;
    Vec8 sums[2];
    if (has_vec8()) {
#pragma unroll
      for (int i = 0; i < kRowsInFlight; ++i) {
        const std::uint32_t share = kGoldenStep * (thread() / lanes_ + i * step + 1);
        const Vec8 one = value(static_cast<int>(std::uint64_t{share} * all_rows >> 32));
        sums[0] += one;
        sums[1] = affine(one, one, sums[1]);
      }
    }
    float totals[2];
    gather(sums, totals);
    const auto count = static_cast<float>(kRowsInFlight * step);
    return {totals[0] / count, totals[1] / count};
  }

  /// Scale and shift of this thread's channel, if it has one.
  __device__ ChannelNorm norm(const NormView& view) const {
    return has_channel() ? channel_norm(view, channel(), across_ * kVec8) : ChannelNorm{};
  }
  __device__ ChannelNorm norm_and_update(const NormView& view) const {
    const ChannelNorm own = norm(view);
    if (stores_channel()) update_running(view, channel(), own);
    return own;
  }

  /// For dx = out[0] dy + out[2] x + out[3]; out[1] is the shift of the forward pass.
  __device__ void gradient_factors(const NormView& view, Vec8 (&out)[4]) const {
    const ChannelNorm own = norm(view);
    ChannelGradient gradient;
    if (has_channel()) {
      gradient = channel_gradient(view, channel(), across_ * kVec8, own, stores_channel());
    }
    spread({own.scale, own.shift, gradient.slope, gradient.constant(own)}, out);
  }

 private:
  __device__ int place() const { return thread() & (lanes_ - 1); }

  int lanes_;
  int across_;
  int first_vec8_;
  int first_row_;
  int end_row_;
};

template <class... Parameters, class... Arguments>
void launch_strips(void (*kernel)(StripPlan, Parameters...), const StripPlan& plan,
                   const Arguments&... arguments) {
  launch(kernel, dim3(plan.blocks), kStripThreads, 0, plan, arguments...);
}

}  // namespace ddpbench
