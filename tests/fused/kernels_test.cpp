// Each kernel against ATen's operators and autograd in float64, on the same 16-bit inputs.

#include "kernel_fixture.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

Tensor random_mask(const Tensor& x) { return empty_mask(x).random_(256); }
Tensor bits_of(const Tensor& mask, const Tensor& like) {
  const Tensor places = at::arange(8, mask.options());
  return at::bitwise_right_shift(mask.unsqueeze(1), places).bitwise_and(1).view(like.sizes());
}

/// What an addend with this stride stands for.
Tensor spread_out(const Tensor& addend, const Tensor& like, int stride) {
  Tensor full = at::zeros(like.sizes(), exact(addend).options());
  full.slice(1, 0, {}, stride).slice(2, 0, {}, stride).copy_(addend);
  return full;
}

using NormKernels = KernelTest;
using ProductKernel = KernelTest;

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
  const Tensor dy = values(0, 2);
  const TwinNorm norm(x);
  const Tensor out = poisoned(dy.sizes(), type);
  const Tensor chosen = poisoned(dy.sizes(), type);
  const Tensor places = at::empty_like(out, at::kByte);
  const Tensor mask = random_mask(out);
  const Tensor dx = poisoned(x.sizes(), type);
  const PoolChoice choice = {chosen.data_ptr(), address_of<std::uint8_t>(places)};
  const Tensor input = exact(x).requires_grad_();
  const Tensor pooled = nhwc(at::max_pool2d(nchw(norm(input)), 3, 2, 1));

  norm.measure(x);
  launch_normalize_pool({.shape = pixels_of(x),
                         .x = x.data_ptr(),
                         .norm = norm.view,
                         .out = out.data_ptr(),
                         .mask = address_of<std::uint8_t>(mask)},
                        choice);
  pooled.backward(exact(dy) * (out > 0));
  launch_merge_gradient({pixels_of(dy), dy.data_ptr(), chosen.data_ptr(), norm.view}, {},
                        address_of<std::uint8_t>(mask));
  launch_unpool_gradient({pixels_of(x), dy.data_ptr(), x.data_ptr(), norm.view}, choice,
                         dx.data_ptr());
  EXPECT_LT(error_of(out, pooled.relu()), rounding);
  EXPECT_LT(error_of(dx, input.grad()), rounding);
  norm.expect_running_statistics();
  norm.expect_gradients();
}

TEST_P(NormKernels, Centre) {
  for (const int stride : {1, 2}) {
    const Tensor x = values(mean);
    const TwinNorm norm(x);
    const Tensor out = poisoned(values(0, stride).sizes(), type);
    const Tensor pivot = poisoned({size.channels}, at::kFloat);
    const Tensor moments = zero_sums(2 * size.channels);
    norm.measure(x);
    launch_centre({pixels_of(out), x.data_ptr(), pixels_of(x).side, stride,
                   stride == 1 ? norm.view : NormView{}, out.data_ptr(), address_of<float>(pivot),
                   address_of<double>(moments)});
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

TEST_P(NormKernels, PackImages) {
  const Tensor planar = random_values({size.images, 3, size.side, size.side}, at::kFloat, mean);
  for (const Tensor& images :
       {planar, planar.to(type, false, false, at::MemoryFormat::ChannelsLast)}) {
    const Tensor out = poisoned({size.images, size.side, size.side, kPackedChannels}, type);
    launch_pack_images(image_view_of(images), pixels_of(out), out.data_ptr());
    EXPECT_TRUE(out.equal(at::constant_pad_nd(nhwc(images.to(type)), {0, 1})));
  }
}

TEST_P(ProductKernel, WithBiasAddendAndRelu) {
  if (!has_product_kernel()) GTEST_SKIP() << "this GPU has no product kernel";
  for (const int depth : {64, 128, 320}) {
    const Tensor left = values(mean, 1, depth);
    const Tensor right = random_values({size.channels, depth}, type).div_(8);
    const Tensor bias =
        (random_values({size.channels}, at::kDouble) - mean * exact(right).sum(1)).to(at::kFloat);
    const Tensor addend = values();
    const Tensor out = poisoned(addend.sizes(), type);
    const Tensor mask = random_mask(out);
    launch_product({.shape = pixels_of(out),
                    .first = {left.data_ptr(), right.data_ptr(), depth, address_of<float>(bias)},
                    .addend = {addend.data_ptr()},
                    .out = out.data_ptr(),
                    .relu_mask = address_of<std::uint8_t>(mask)});
    const Tensor sum = at::linear(exact(left), exact(right), exact(bias)) + exact(addend);
    EXPECT_LT(error_of(out, sum.relu()), rounding) << depth;
    EXPECT_TRUE(bits_of(mask, out).equal((out > 0).to(at::kByte)));
  }
}

TEST_P(ProductKernel, OfTwoTermsWithGateAndSums) {
  if (!has_product_kernel()) GTEST_SKIP() << "this GPU has no product kernel";
  for (const int stride : {0, 1, 2}) {
    const std::array<Tensor, 2> left = {values(mean, 1, 64), values(0, 1, 192)};
    const std::array<Tensor, 2> right = {random_values({size.channels, 64}, type),
                                         random_values({size.channels, 192}, type).div_(8)};
    const Tensor bias = random_values({size.channels}, at::kFloat);
    const Tensor addend = stride > 0 ? values(0, stride) : Tensor();
    const Tensor out = poisoned(values().sizes(), type);
    const Tensor gate = random_mask(out);
    const Tensor sums = zero_sums(size.channels);
    launch_product(
        {.shape = pixels_of(out),
         .first = {left[0].data_ptr(), right[0].data_ptr(), 64},
         .first_scale = 0.125,
         .second = {left[1].data_ptr(), right[1].data_ptr(), 192, address_of<float>(bias)},
         .addend = {address_of(addend), std::max(stride, 1)},
         .out = out.data_ptr(),
         .gate = address_of<std::uint8_t>(gate),
         .out_sums = address_of<double>(sums)});
    Tensor sum = at::linear(exact(left[0]), exact(right[0])) / 8 +
                 at::linear(exact(left[1]), exact(right[1]), exact(bias));
    if (stride > 0) sum += spread_out(addend, sum, stride);
    EXPECT_LT(error_of(out, sum * bits_of(gate, out)), rounding) << stride;
    EXPECT_LT(error_of(sums, channel_sums(out)), kFloatError);
  }
}

TEST(KernelLimits, ALayerOver16GibDoesNotFit) {
  EXPECT_THROW(launch_moments({HalfType::fp16, 1 << 27, 64}, nullptr, nullptr), OutOfMemoryError);
}

const auto kWideSizes = testing::Values(Size{3, 3, 64}, Size{3, 13, 192}, Size{2, 8, 256});
INSTANTIATE_TEST_SUITE_P(Sizes, NormKernels,
                         testing::Combine(kTypes,
                                          testing::Values(Size{3, 2, 8}, Size{5, 7, 72},
                                                          Size{7, 23, 64}, Size{2, 14, 328}),
                                          kMeans));
INSTANTIATE_TEST_SUITE_P(Sizes, ProductKernel, testing::Combine(kTypes, kWideSizes, kMeans));

}  // namespace
}  // namespace ddpbench
