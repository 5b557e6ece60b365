#include "engine/tuned/kernels/intrinsics/wmma.cuh"
#include "engine/tuned/kernels/strip.cuh"

namespace ddpbench {
namespace {

constexpr int kGramChannels = 64;
constexpr int kGramBlocks = 2;
constexpr int kGramInFlight = 6;
constexpr int kGramStep = kStripThreads / (kGramChannels / kVec8);
constexpr int kGramRows = kGramInFlight * kGramStep;
/// Padded, so that rows begin in different banks.
constexpr int kGramPitch = kGramChannels / kVec8 + 1;

/// Near the mean, with no bits below a sixteenth of the deviation. Finer bits would be rounded off
/// every large value in the same direction.
template <HalfType Type>
__device__ float round_pivot(float2 moments) {
  float mean = moments.x;
  if (const float variance = moments.y - mean * mean; variance > 0) {
    const float unit = exp2f(floorf(log2f(variance) / 2) - 3);
    mean = rintf(mean / unit) * unit;
  }
  return widen_pair<Type>(round_pair<Type>(mean, 0)).x;
}

template <HalfType Type>
class Centring {
 public:
  __device__ Centring(const Strip& strip, const CentreArguments& given)
      : strip_(strip), given_(given) {
    if (normalizes()) {
      const ChannelNorm own = strip.norm_and_update(given.norm);
      strip.spread({own.scale, own.shift}, factors_);
    }
    const float own_pivot = round_pivot<Type>(
        strip.sample(given.shape.rows, [&](int row) { return value_of(load(row)); }));
    if (strip.stores_channel()) given.pivot[strip.channel()] = own_pivot;
    strip.spread({own_pivot}, pivot_);
  }

  __device__ uint4 load(int row) const {
    if (given_.stride > 1) {
      const PixelPlace at = place_of(row, given_.shape.side);
      row =
          (at.image * given_.x_side + at.y * given_.stride) * given_.x_side + at.x * given_.stride;
    }
    return vectors(given_.x)[strip_.at(row)];
  }

  /// Returns what was stored.
  __device__ uint4 store(int row, uint4 bits) {
    Vec8 value = value_of(bits);
#pragma unroll
    for (int i = 0; i < kVec8; ++i) value[i] -= pivot_[0][i];
    const uint4 rounded = narrow<Type>(value);
    vectors(given_.out)[strip_.at(row)] = rounded;
    value = widen<Type>(rounded);
    sums_[0] += value;
    sums_[1] = affine(value, value, sums_[1]);
    return rounded;
  }

  __device__ void store_sums() const {
    float totals[2];
    strip_.gather(sums_, totals);
    if (!strip_.has_channel()) return;
    atomicAdd(&given_.moments[strip_.channel()], double{totals[0]});
    atomicAdd(&given_.moments[given_.shape.channels + strip_.channel()], double{totals[1]});
  }

 private:
  __device__ bool normalizes() const { return given_.norm.weight != nullptr; }
  __device__ Vec8 value_of(uint4 bits) const {
    Vec8 value = widen<Type>(bits);
    if (normalizes()) apply_relu(value = affine(value, factors_[0], factors_[1]));
    return value;
  }

  const Strip& strip_;
  const CentreArguments& given_;
  Vec8 factors_[2];
  Vec8 pivot_[1];
  Vec8 sums_[2];
};

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 3)
    centre_input(StripPlan plan, CentreArguments given) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  Centring<Type> centring(strip, given);
  strip.walk([&](int row) { return centring.load(row); },
             [&](int row, uint4 bits) { centring.store(row, bits); });
  centring.store_sums();
}

/// Each warp has 16 x 32 entries of the Gram matrix. The next rows are loaded while it multiplies.
template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, kGramBlocks)
    centre_with_gram(StripPlan plan, CentreArguments given) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  Centring<Type> centring(strip, given);
  const int own = thread() / plan.lanes;
  const int left = thread() / 32 % 4 * 2;
  const int right = thread() / 128 * 4;
  uint4 held[kGramInFlight];
  const auto load = [&](int done) {
#pragma unroll
    for (int i = 0; i < kGramInFlight; ++i) {
      held[i] =
          centring.load(strip.first_row() + min(done + own + i * kGramStep, strip.rows() - 1));
    }
  };
  SumMatrix sums[2];
  load(0);
  for (int done = 0; done < strip.rows(); done += kGramRows) {
#pragma unroll
    for (int i = 0; i < kGramInFlight; ++i) {
      const int row = own + i * kGramStep;
      dynamic_shared()[row * kGramPitch + thread() % plan.lanes] =
          done + row < strip.rows() ? centring.store(strip.first_row() + done + row, held[i])
                                    : uint4{};
    }
    load(done + kGramRows);
    __syncthreads();
#pragma unroll 1
    for (const uint4* rows = dynamic_shared(); rows < dynamic_shared() + kGramRows * kGramPitch;
         rows += 16 * kGramPitch) {
      const LeftMatrix<Type, ByColumns> columns(rows + left, kGramPitch);
      sums[0].add(columns, RightMatrix<Type, ByRows>(rows + right, kGramPitch));
      sums[1].add(columns, RightMatrix<Type, ByRows>(rows + right + 2, kGramPitch));
    }
    __syncthreads();
  }
  float* out = given.gram_parts + (blockIdx.x * kGramChannels + left * kVec8) * kGramChannels +
               right * kVec8;
  sums[0].store(out, kGramChannels);
  sums[1].store(out + 16, kGramChannels);
  centring.store_sums();
}

StripPlan plan_gram(Pixels shape) {
  check_shape(shape);
  const int rows = divide_up(shape.rows, kGramBlocks * multiprocessors());
  return {kGramChannels / kVec8, 1, rows, divide_up(shape.rows, rows)};
}

}  // namespace

int gram_parts(Pixels shape) {
  return shape.channels == kGramChannels ? plan_gram(shape).blocks : 0;
}

void launch_centre(const CentreArguments& arguments) {
  with_type(arguments.shape.type, [&](auto type) {
    constexpr HalfType kType = decltype(type)::value;
    if (arguments.gram_parts == nullptr) {
      return launch_strips(centre_input<kType>,
                           plan_strips(arguments.shape, StripWork::sum, /*backwards=*/false),
                           arguments);
    }
    const StripPlan plan = plan_gram(arguments.shape);
    launch(centre_with_gram<kType>, dim3(plan.blocks), kStripThreads,
           kGramRows * kGramPitch * sizeof(uint4), plan, arguments);
  });
}

}  // namespace ddpbench
