#include "engine/tuned/kernels/strip.cuh"

namespace ddpbench {
namespace {

struct GradientAndInput {
  uint4 dy;
  uint4 x;
};

__device__ void store_sums(const Strip& strip, const NormGradientArguments& given,
                           const Vec8 (&sums)[2]) {
  float totals[2];
  strip.gather(sums, totals);
  if (!strip.has_channel()) return;
  double* out = given.norm.gradient_sums + strip.channel();
  atomicAdd(out, double{totals[0]});
  if (given.x != nullptr) atomicAdd(out + given.shape.channels, double{totals[1]});
}

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 2)
    norm_gradient_sums(StripPlan plan, NormGradientArguments given) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  const ChannelNorm own = strip.norm(given.norm);
  Vec8 factors[3];
  strip.spread({own.scale, own.shift, static_cast<float>(own.mean)}, factors);
  Vec8 sums[2];
  strip.walk(
      [&](int row) {
        return GradientAndInput{vectors(given.dy)[strip.at(row)], vectors(given.x)[strip.at(row)]};
      },
      [&](int /*row*/, const GradientAndInput& loaded) {
        Vec8 dy = widen<Type>(loaded.dy);
        const Vec8 x = widen<Type>(loaded.x);
        if (given.relu) undo_relu(dy, x, factors[0], factors[1]);
        add_to_sums(sums, dy, x, factors[2]);
      });
  store_sums(strip, given, sums);
}

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 2)
    norm_merge_gradient(StripPlan plan, NormGradientArguments given, Addend addend,
                        const std::uint8_t* mask) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  Vec8 mean[1];
  if (given.x != nullptr) strip.spread({static_cast<float>(strip.norm(given.norm).mean)}, mean);
  struct Loaded {
    uint4 dy;
    uint4 x;
    uint4 addend;
    unsigned mask;
  };
  Vec8 sums[2];
  strip.walk(
      [&](int row) {
        Loaded loaded = {vectors(given.dy)[strip.at(row)], {}, {}, mask[strip.at(row)]};
        if (given.x != nullptr) loaded.x = vectors(given.x)[strip.at(row)];
        const int other = addend.values != nullptr ? addend_row(addend, row, given.shape.side) : -1;
        if (other >= 0) loaded.addend = vectors(addend.values)[strip.at(other)];
        return loaded;
      },
      [&](int row, const Loaded& loaded) {
        Vec8 dy = widen<Type>(loaded.dy);
        dy += widen<Type>(loaded.addend);
        apply_mask(dy, loaded.mask);
        const uint4 rounded = narrow<Type>(dy);
        vectors(given.dy)[strip.at(row)] = rounded;
        add_to_sums(sums, widen<Type>(rounded), widen<Type>(loaded.x), mean[0]);
      });
  store_sums(strip, given, sums);
}

template <HalfType Type>
__global__ void __launch_bounds__(kStripThreads, 2)
    norm_input_gradient(StripPlan plan, NormGradientArguments given, void* dx) {
  follow_earlier_kernels();
  const Strip strip(plan, given.shape);
  Vec8 factors[4];
  strip.gradient_factors(given.norm, factors);
  strip.walk(
      [&](int row) {
        return GradientAndInput{vectors(given.dy)[strip.at(row)], vectors(given.x)[strip.at(row)]};
      },
      [&](int row, const GradientAndInput& loaded) {
        Vec8 dy = widen<Type>(loaded.dy);
        const Vec8 x = widen<Type>(loaded.x);
        if (given.relu) undo_relu(dy, x, factors[0], factors[1]);
        vectors(dx)[strip.at(row)] =
            narrow<Type>(affine(dy, factors[0], affine(x, factors[2], factors[3])));
      });
}

}  // namespace

void launch_gradient_sums(const NormGradientArguments& arguments) {
  const StripPlan plan = plan_strips(arguments.shape, StripWork::sum, /*backwards=*/true);
  with_type(arguments.shape.type, [&](auto type) {
    launch_strips(norm_gradient_sums<decltype(type)::value>, plan, arguments);
  });
}

void launch_merge_gradient(const NormGradientArguments& arguments, Addend addend,
                           const std::uint8_t* mask) {
  const StripPlan plan = plan_strips(arguments.shape, StripWork::sum, /*backwards=*/true);
  with_type(arguments.shape.type, [&](auto type) {
    launch_strips(norm_merge_gradient<decltype(type)::value>, plan, arguments, addend, mask);
  });
}

void launch_input_gradient(const NormGradientArguments& arguments, void* dx) {
  const StripPlan plan = plan_strips(arguments.shape, StripWork::map, /*backwards=*/false);
  with_type(arguments.shape.type, [&](auto type) {
    launch_strips(norm_input_gradient<decltype(type)::value>, plan, arguments, dx);
  });
}

}  // namespace ddpbench
