// Each kernel against ATen's operators and autograd in float64, on the same 16-bit inputs.

#include "kernel_fixture.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

using NormKernels = KernelTest;

TEST_P(NormKernels, NormRelu) {
  const Tensor x = values(mean);
  const Tensor dy = values();
  const TwinNorm norm(x);
  const Tensor out = poisoned(x.sizes(), type);
  const Tensor dx = poisoned(x.sizes(), type);
  norm.measure(x);
  launch_normalize(
      {.shape = pixels_of(x), .x = x.data_ptr(), .norm = norm.view, .out = out.data_ptr()});
  const NormGradientArguments back = {pixels_of(x), dy.data_ptr(), x.data_ptr(), norm.view, true};
  launch_gradient_sums(back);
  launch_input_gradient(back, dx.data_ptr());

  const Tensor input = exact(x).requires_grad_();
  const Tensor normalized = norm(input);
  EXPECT_LT(error_of(out, normalized.relu()), rounding);
  // A value within rounding of 0 may fall on either side of the ReLU.
  normalized.backward(exact(dy) * (out > 0));
  EXPECT_LT(error_of(dx, input.grad()), rounding);
  norm.expect_running_statistics();
  norm.expect_gradients();
}

TEST_P(NormKernels, NormAddRelu) {
  for (const int stride : {1, 2}) {
    const Tensor x = values(mean);
    const Tensor addend = values(stride == 2 ? -mean : 0);
    const TwinNorm norm(x);
    const TwinNorm addend_norm(x);
    const Tensor out = poisoned(x.sizes(), type);
    const Tensor mask = random_mask(x);
    norm.measure(x);
    addend_norm.measure(addend);
    launch_normalize({pixels_of(x), x.data_ptr(), norm.view, addend.data_ptr(),
                      stride == 2 ? addend_norm.view : NormView{}, out.data_ptr(),
                      address_of<std::uint8_t>(mask)});
    const Tensor input = exact(x).requires_grad_();
    const Tensor sum = norm(input) + (stride == 2 ? addend_norm(exact(addend)) : exact(addend));
    EXPECT_LT(error_of(out, sum.relu()), rounding);
    EXPECT_LT((sum.abs() * (bits_of(mask, x) != (sum > 0))).max().item<double>(), kFloatError);
    norm.expect_running_statistics();
    addend_norm.expect_running_statistics();

    const Tensor dy = values();
    const Tensor more = values(0, stride);
    const Tensor merged = (exact(dy) + spread_out(more, dy, stride)) * bits_of(mask, x);
    const Tensor dx = poisoned(x.sizes(), type);
    const NormGradientArguments back = {pixels_of(x), dy.data_ptr(), x.data_ptr(), norm.view};
    launch_merge_gradient(back, {more.data_ptr(), stride}, address_of<std::uint8_t>(mask));
    launch_input_gradient(back, dx.data_ptr());
    EXPECT_LT(error_of(dy, merged), rounding);
    sum.backward(exact(dy));
    EXPECT_LT(error_of(dx, input.grad()), rounding);
    norm.expect_gradients();
  }
}

TEST_P(NormKernels, NormReluPool) {
  const Tensor x = values(mean);
  const TwinNorm norm(x);
  const Tensor out = poisoned(values(0, 2).sizes(), type);
  const Tensor chosen = poisoned(out.sizes(), type);
  const Tensor places = at::empty_like(out, at::kByte);
  const Tensor mask = random_mask(out);
  const PoolChoice choice = {chosen.data_ptr(), address_of<std::uint8_t>(places)};
  const Tensor pooled = nhwc(at::max_pool2d(nchw(norm(exact(x))), 3, 2, 1));

  norm.measure(x);
  launch_normalize_pool({.shape = pixels_of(x),
                         .x = x.data_ptr(),
                         .norm = norm.view,
                         .out = out.data_ptr(),
                         .mask = address_of<std::uint8_t>(mask)},
                        choice);
  EXPECT_LT(error_of(out, pooled.relu()), rounding);
  norm.expect_running_statistics();
}

TEST_P(NormKernels, Centre) {
  for (const int stride : {1, 2}) {
    const Tensor x = values(mean);
    const TwinNorm norm(x);
    const Tensor out = poisoned(values(0, stride).sizes(), type);
    const Tensor pivot = poisoned({size.channels}, at::kFloat);
    const Tensor moments = zero_sums(2 * size.channels);
    const Tensor gram =
        poisoned({gram_parts(pixels_of(out)), size.channels, size.channels}, at::kFloat);
    norm.measure(x);
    launch_centre({pixels_of(out), x.data_ptr(), pixels_of(x).side, stride,
                   stride == 1 ? norm.view : NormView{}, out.data_ptr(), address_of<float>(pivot),
                   address_of<double>(moments),
                   gram.numel() > 0 ? address_of<float>(gram) : nullptr});
    const Tensor rows = exact(as_matrix(out));
    if (size.channels == 64) {
      EXPECT_LT(error_of(gram.sum(0), rows.t().mm(rows)), kFloatError);
    }
    const Tensor whole =
        stride == 1 ? norm(exact(x)).relu() : exact(x).slice(1, 0, {}, 2).slice(2, 0, {}, 2);
    EXPECT_LT(error_of(out, whole - pivot), rounding);
    EXPECT_LT(exact(out).mean({0, 1, 2}).norm().item<double>(),
              exact(out).std({0, 1, 2}).norm().item<double>() / 2);
    EXPECT_LT(error_of(moments, at::cat({channel_sums(out), channel_sums(exact(out).square())})),
              kFloatError);
    norm.expect_running_statistics();
  }
}

TEST(PartsKernel, AddsUpSomeColumnsOfFewOrManyParts) {
  for (const int count : {1, 3, 9, 70, 264}) {
    const Tensor parts = random_values({count, 5, 192}, at::kFloat).narrow(2, 64, 124);
    const Tensor out = poisoned({5, 124}, at::kFloat);
    add_parts(parts, out);
    EXPECT_LT(error_of(out, exact(parts).sum(0)), 1e-6) << count << " parts";
  }
}

TEST(KernelLimits, ALayerOver16GibDoesNotFit) {
  EXPECT_THROW(launch_moments({HalfType::fp16, 1 << 27, 64}, nullptr, nullptr), OutOfMemoryError);
}

INSTANTIATE_TEST_SUITE_P(Sizes, NormKernels,
                         testing::Combine(kTypes,
                                          testing::Values(Size{3, 2, 8}, Size{5, 7, 72},
                                                          Size{7, 23, 64}, Size{2, 14, 328}),
                                          kMeans));

}  // namespace
}  // namespace ddpbench
