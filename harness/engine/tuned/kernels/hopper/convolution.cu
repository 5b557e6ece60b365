// A 3 x 3 convolution of 64 channels for an H100. A block keeps all the weights in shared memory.
// Each of two groups walks down an image, where a line of the input adds to three of the output.

#include <algorithm>

#include "engine/tuned/kernels/hopper/endings.cuh"

namespace ddpbench {
namespace {

constexpr int kTaps = 3;
constexpr int kWalkers = 2;
constexpr int kLineSlots = 9;

// The weights come first in shared memory, with a slot for each row of each column of the filter.
constexpr int kRingsAt = kTaps * kTaps * kSlotBytes;
constexpr int kFactorsAt = kRingsAt + kWalkers * kLineSlots * kSlotBytes;
constexpr int kBarriersAt = kFactorsAt + (kWalkers + 1) * kFactorBytes;
constexpr int kConvolutionBytes = kBarriersAt + kWalkers * kLineSlots * Ring::kBarrierBytes;

/// Takes a line of the input through its norm and ReLU, forward or backward, where it lies.
template <HalfType Type, bool Backward>
class LineNorm {
 public:
  /// By the computing groups, before a barrier.
  __device__ static void prepare(const ConvolutionArguments& given) {
    if (thread() >= kGroupChannels) return;
    const NormView& view = Backward ? given.second : given.first;
    const ChannelNorm own = channel_norm(view, thread(), kGroupChannels);
    table(0)[thread()] = own.scale;
    table(1)[thread()] = own.shift;
    if (Backward) {
      const ChannelGradient gradient =
          channel_gradient(view, thread(), kGroupChannels, own, blockIdx.x == 0);
      table(2)[thread()] = gradient.slope;
      table(3)[thread()] = gradient.constant(own);
    } else if (blockIdx.x == 0) {
      update_running(view, thread(), own);
    }
  }

  /// By a group. Backward, `x` is the norm's input. The result also goes to `out`, if that is set.
  __device__ static void apply(uint4* slot, const uint4* x, int side, uint4* out) {
    const int vec8 = thread() % kSliceVec8s;
    Vec8 factors[Backward ? 4 : 2];
#pragma unroll
    for (int k = 0; k < (Backward ? 4 : 2); ++k) factors[k] = load_floats(table(k) + vec8 * kVec8);
#pragma unroll
    for (int i = 0; i < kSlotRows; i += kGroupThreads / kSliceVec8s) {
      const int row = i + group_thread() / kSliceVec8s;
      const int place = swizzled(row, vec8);
      Vec8 value = widen<Type>(slot[place]);
      if constexpr (Backward) {
        const Vec8 input = widen<Type>(x[place]);
        undo_relu(value, input, factors[0], factors[1]);
        value = affine(value, factors[0], affine(input, factors[2], factors[3]));
      } else {
        apply_relu(value = affine(value, factors[0], factors[1]));
      }
      const uint4 rounded = narrow<Type>(value);
      const bool inside = row >= 1 && row <= side;
      if (inside) slot[place] = rounded;
      if (inside && out != nullptr) out[(row - 1) * kSliceVec8s + vec8] = rounded;
    }
  }

 private:
  __device__ static float* table(int which) {
    return shared_at<float>(kFactorsAt + kWalkers * kFactorBytes) + which * kGroupChannels;
  }
};

/// One group's lines of the output: an image, or one of several `stretches` of it.
template <class End>
class Walk {
 public:
  __device__ Walk(const ConvolutionArguments& given, int stretches, int walker)
      : given_(given),
        side_(given.shape.side),
        ring_(shared_at<uint4>(kRingsAt) + walker * kLineSlots * kSlotVec8s,
              shared_at<char>(kBarriersAt) + walker * kLineSlots * Ring::kBarrierBytes,
              kLineSlots) {
    const int number = static_cast<int>(blockIdx.x) * kWalkers + walker;
    first_pixel_ = number / stretches * side_ * side_;
    first_ = number % stretches * side_ / stretches;
    const int end = (number % stretches + 1) * side_ / stretches;
    input_lines_ = first_pixel_ < given.shape.rows ? end - first_ + 2 : 0;
  }

  __device__ void set_up() const { ring_.set_up(1); }

  /// A line of the input, with zeros on both sides. Backward, the second norm's x follows in the
  /// same way, and then the first norm's x of the line that is completed.
  __device__ void fetch() {
    ring_.fill(input_lines_ * kSlotsPerLine, kGroupWarps / kWalkers, [&](uint4* slot, int number) {
      const int kind = number % kSlotsPerLine;
      const int line = first_ - 1 + number / kSlotsPerLine - kind / 2;
      if (line < 0 || line >= side_) return;
      const void* x = kind == 1 ? given_.second_x : given_.first_x;
      start_slot(slot, vectors(kind == 0 ? given_.input : x), kSliceVec8s, [&](int row) {
        const int column = row - 1 + kind / 2;
        return column >= 0 && column < side_ ? first_pixel_ + line * side_ + column : -1;
      });
    });
  }

  __device__ __forceinline__ void compute() {
    ProductArguments result;
    result.shape = given_.shape;
    result.out = given_.out;
    result.extras.moments = given_.second.moments;
    result.extras.norm = given_.first;
    End ending(result, 0, shared_at<float>(kFactorsAt + thread() / kGroupThreads * kFactorBytes));
    Norm::prepare(given_);
    fetch_weights();
    // For the lines below, at and above that of the input.
    float sums[kTaps * kTileSums] = {};
#pragma unroll 1
    for (int i = 0; i < input_lines_; ++i) {
      const int line = first_ - 1 + i;
      ring_.await(kSlotsPerLine);
      if (line >= 0 && line < side_) {
        // The first and last lines belong to other stretches.
        uint4* out = vectors(given_.through_norm) + (first_pixel_ + line * side_) * kSliceVec8s;
        Norm::apply(ring_[0], ring_[1], side_, i > 0 && i < input_lines_ - 1 ? out : nullptr);
        multiply(sums);
      }
      if (i >= 2)
        finish_tile(ending, {first_pixel_ + (line - 1) * side_, side_}, sums + 2 * kTileSums,
                    ring_[2]);
      ring_.release(kSlotsPerLine);
#pragma unroll
      for (int k = kTaps * kTileSums - 1; k >= 0; --k)
        sums[k] = k < kTileSums ? 0 : sums[k - kTileSums];
    }
    // The sums overwrite the weights.
    await_groups(kWalkers);
    ending.store_sums();
  }

 private:
  static constexpr bool kBackward = End::kReadsX;
  static constexpr int kSlotsPerLine = kBackward ? 3 : 1;
  using Norm = LineNorm<End::kType, kBackward>;

  __device__ void fetch_weights() const {
    for (int slot = thread() / 32; slot < kTaps * kTaps; slot += kWalkers * kGroupWarps) {
      const int tap = slot % kTaps * kTaps + slot / kTaps;
      const int from = kBackward ? kTaps * kTaps - 1 - tap : tap;
      start_slot(dynamic_shared() + slot * kSlotVec8s, vectors(given_.weights) + from * kSliceVec8s,
                 kTaps * kTaps * kSliceVec8s, [](int row) { return channel_at(row); });
    }
    await_own_slots();
    await_groups(kWalkers);
  }

  /// The last columns read two rows past the slot, which only reach outputs beyond the image.
  __device__ void multiply(float (&sums)[kTaps * kTileSums]) const {
    publish_tiles();
    await_own_group();
#pragma unroll
    for (int column = 0; column < kTaps; ++column) {
      start_product<End::kType, false>(sums, ring_[0] + column * kSliceVec8s,
                                       dynamic_shared() + column * kTaps * kSlotVec8s, true);
    }
    await_product(sums);
  }

  const ConvolutionArguments& given_;
  int side_;
  Ring ring_;
  int first_pixel_;
  int first_;
  int input_lines_;
};

template <class End>
__global__ void __launch_bounds__((kWalkers + 1) * kGroupThreads, 1)
    fused_convolution(const ConvolutionArguments given, int stretches) {
  const bool fetches = own_group() == kWalkers;
  Walk<End> walk(
      given, stretches,
      uniform(fetches ? group_thread() / (kGroupThreads / kWalkers) : thread() / kGroupThreads));
  if (!fetches) walk.set_up();
  __syncthreads();
  follow_earlier_kernels();
  if (fetches) {
    keep_registers<72>();
    walk.fetch();
  } else {
    take_registers<216>();
    walk.compute();
  }
}

/// Into how many stretches to cut each image. Each costs about four more lines, but they fill the
/// GPU.
int stretches_for(int images, int side) {
  const auto lines = [&](int stretches) {
    return divide_up(std::int64_t{images} * stretches, kWalkers * multiprocessors()) *
           (divide_up(side, stretches) + 4);
  };
  int best = 1;
  for (int stretches = 2; stretches <= side; ++stretches) {
    if (lines(stretches) < lines(best)) best = stretches;
  }
  return best;
}

template <template <HalfType> class End>
void launch_walks(const ConvolutionArguments& arguments) {
  const Pixels shape = arguments.shape;
  check_shape(shape);
  const int images = shape.rows / (shape.side * shape.side);
  const int stretches = stretches_for(images, shape.side);
  with_type(shape.type, [&](auto type) {
    launch(fused_convolution<End<decltype(type)::value>>,
           dim3(divide_up(images * stretches, kWalkers)), (kWalkers + 1) * kGroupThreads,
           kConvolutionBytes, arguments, stretches);
  });
}

}  // namespace

bool has_convolution(Pixels shape, GpuKind gpu) {
  return gpu.unit == MatrixUnit::hopper && shape.channels == kGroupChannels &&
         shape.side <= kSlotRows - 2;
}

void launch_convolution(const ConvolutionArguments& arguments) {
  launch_walks<MomentsEnding>(arguments);
}

void launch_convolution_gradient(const ConvolutionArguments& arguments) {
  launch_walks<NormGradientEnding>(arguments);
}

}  // namespace ddpbench
