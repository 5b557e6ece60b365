#include "kernels/strip.cuh"

namespace ddpbench {
namespace {

/// Sums of distances from the block's first row, which a large mean cannot swamp in fp32.
template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 4)
    norm_moments(StripPlan plan, Pixels shape, const void* x, double* moments) {
  const Strip strip(plan, shape);
  Octet pivot;
  if (strip.has_octet()) pivot = widen<Type>(octets(x)[strip.at(strip.first_row())]);
  Octet sums[2];
  strip.walk([&](int row) { return octets(x)[strip.at(row)]; },
             [&](int /*row*/, uint4 bits) {
               const Octet value = widen<Type>(bits);
#pragma unroll
               for (int i = 0; i < kOctet; ++i) {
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
  const Strip strip(plan, given.shape);
  const ChannelNorm own = strip.norm_and_update(given.norm);
  Octet factors[2];
  strip.spread({own.scale, own.shift}, factors);
  Octet sums[1];
  strip.walk([&](int row) { return octets(given.x)[strip.at(row)]; },
             [&](int row, uint4 bits) {
               Octet value = affine(widen<Type>(bits), factors[0], factors[1]);
               const std::uint8_t mask = apply_relu(value);
               const uint4 rounded = narrow<Type>(value);
               octets(given.out)[strip.at(row)] = rounded;
               if (given.mask != nullptr) given.mask[strip.at(row)] = mask;
               if (given.out_sums != nullptr) sums[0] += widen<Type>(rounded);
             });
  if (given.out_sums == nullptr) return;
  float totals[1];
  strip.gather(sums, totals);
  if (strip.has_channel()) atomicAdd(&given.out_sums[strip.channel()], double{totals[0]});
}

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 3)
    norm_add_relu(StripPlan plan, NormalizeArguments given) {
  const Strip strip(plan, given.shape);
  const ChannelNorm own = strip.norm_and_update(given.norm);
  ChannelNorm other;
  other.scale = 1;
  if (given.addend_norm.weight != nullptr) other = strip.norm_and_update(given.addend_norm);
  Octet factors[3];
  strip.spread({own.scale, own.shift + other.shift, other.scale}, factors);
  struct Loaded {
    uint4 x;
    uint4 addend;
  };
  strip.walk(
      [&](int row) {
        return Loaded{octets(given.x)[strip.at(row)], octets(given.addend)[strip.at(row)]};
      },
      [&](int row, const Loaded& loaded) {
        Octet value = affine(widen<Type>(loaded.addend), factors[2],
                             affine(widen<Type>(loaded.x), factors[0], factors[1]));
        const std::uint8_t mask = apply_relu(value);
        octets(given.out)[strip.at(row)] = narrow<Type>(value);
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
  const StripWork work = arguments.out_sums != nullptr ? StripWork::sum : StripWork::map;
  const StripPlan plan = plan_strips(arguments.shape, work, /*backwards=*/false);
  with_type(arguments.shape.type, [&](auto type) {
    constexpr HalfType kType = decltype(type)::value;
    launch_strips(arguments.addend != nullptr ? norm_add_relu<kType> : norm_relu<kType>, plan,
                  arguments);
  });
}

}  // namespace ddpbench
