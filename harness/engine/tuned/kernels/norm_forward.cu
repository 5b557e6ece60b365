#include "engine/tuned/kernels/strip.cuh"

namespace ddpbench {
namespace {

/// Sums of distances from the block's first row, which a large mean cannot swamp in fp32.
template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 4)
    norm_moments(StripPlan plan, Pixels shape, const void* x, double* moments) {
  follow_earlier_kernels();
  const Strip strip(plan, shape);
  Vec8 pivot;
  if (strip.has_vec8()) pivot = widen<Type>(vectors(x)[strip.at(strip.first_row())]);
  Vec8 sums[2];
  strip.walk([&](int row) { return vectors(x)[strip.at(row)]; },
             [&](int /*row*/, uint4 bits) {
               const Vec8 value = widen<Type>(bits);
#pragma unroll
               for (int i = 0; i < kVec8; ++i) {
                 const float distance = value[i] - pivot[i];
                 sums[0][i] += distance;
                 sums[1][i] = fmaf(distance, distance, sums[1][i]);
               }
             });
  float totals[2];
  strip.gather(sums, totals);
  if (!strip.has_channel()) return;
  const std::int64_t first = std::int64_t{strip.first_row()} * shape.channels + strip.channel();
  const double origin = widen_pair<Type>(static_cast<const std::uint16_t*>(x)[first]).x;
  const double sum = totals[0] + strip.rows() * origin;
  atomicAdd(&moments[strip.channel()], sum);
  atomicAdd(&moments[shape.channels + strip.channel()], totals[1] + origin * (totals[0] + sum));
}

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 4)
    norm_relu(StripPlan plan, NormalizeArguments given) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  const ChannelNorm own = strip.norm_and_update(given.norm);
  Vec8 factors[2];
  strip.spread({own.scale, own.shift}, factors);
  strip.walk([&](int row) { return vectors(given.x)[strip.at(row)]; },
             [&](int row, uint4 bits) {
               Vec8 value = affine(widen<Type>(bits), factors[0], factors[1]);
               const std::uint8_t mask = apply_relu(value);
               vectors(given.out)[strip.at(row)] = narrow<Type>(value);
               if (given.mask != nullptr) given.mask[strip.at(row)] = mask;
             });
}

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 3)
    norm_add_relu(StripPlan plan, NormalizeArguments given) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  const ChannelNorm own = strip.norm_and_update(given.norm);
  ChannelNorm other;
  other.scale = 1;
  if (given.addend_norm.weight != nullptr) other = strip.norm_and_update(given.addend_norm);
  Vec8 factors[3];
  strip.spread({own.scale, own.shift + other.shift, other.scale}, factors);
  struct Loaded {
    uint4 x;
    uint4 addend;
  };
  strip.walk(
      [&](int row) {
        return Loaded{vectors(given.x)[strip.at(row)], vectors(given.addend)[strip.at(row)]};
      },
      [&](int row, const Loaded& loaded) {
        Vec8 value = affine(widen<Type>(loaded.addend), factors[2],
                            affine(widen<Type>(loaded.x), factors[0], factors[1]));
        const std::uint8_t mask = apply_relu(value);
        vectors(given.out)[strip.at(row)] = narrow<Type>(value);
        if (given.mask != nullptr) given.mask[strip.at(row)] = mask;
      });
}

}  // namespace

void launch_moments(Pixels shape, const void* x, double* moments) {
  const StripPlan plan = plan_strips(shape, StripWork::sum, /*backwards=*/true);
  with_type(shape.type, [&](auto type) {
    launch_strips(norm_moments<decltype(type)::value>, plan, shape, x, moments);
  });
}

void launch_normalize(const NormalizeArguments& arguments) {
  const StripPlan plan = plan_strips(arguments.shape, StripWork::map, /*backwards=*/false);
  with_type(arguments.shape.type, [&](auto type) {
    constexpr HalfType kType = decltype(type)::value;
    launch_strips(arguments.addend != nullptr ? norm_add_relu<kType> : norm_relu<kType>, plan,
                  arguments);
  });
}

}  // namespace ddpbench
