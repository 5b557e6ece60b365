// The first convolution's kernels against autograd in float64, on the same 16-bit inputs.

#include "kernel_fixture.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

struct StemKernels : KernelTest {
  Tensor pack(const Tensor& given) const {
    const std::int64_t side = packed_side(static_cast<int>(size.side));
    Tensor packed = at::zeros({size.images, side, side, kPackedChannels}, weight.options());
    launch_pack_images(image_view_of(given), half_type_of(packed), packed.data_ptr());
    return packed;
  }

  Tensor images = random_values({size.images, 3, size.side, size.side}, at::kFloat, mean);
  Tensor weight = random_values({kStemChannels, 3, kStemRows, kStemRows}, type).div_(8);
};

TEST_P(StemKernels, PackImagesOfAnyLayout) {
  for (const Tensor& given :
       {images, images.to(type, false, false, at::MemoryFormat::ChannelsLast)}) {
    const Tensor packed = pack(given);
    const std::int64_t after = packed.size(1) - size.side - 3;
    EXPECT_TRUE(
        packed.equal(at::constant_pad_nd(nhwc(given.to(type)), {0, 1, 3, after, 3, after})));
  }
}

TEST_P(StemKernels, AreAConvolutionNormReluAndPool) {
  const Tensor packed = pack(images);
  const Tensor packed_weight = at::constant_pad_nd(nhwc(weight), {0, 1, 0, 1}).contiguous();
  const Tensor exact_weight = exact(weight).requires_grad_();
  const Tensor convolved = nhwc(at::conv2d(exact(images.to(type)), exact_weight, {}, 2, 3));
  const Tensor y = poisoned(convolved.sizes(), type);
  const TwinNorm norm(y);
  launch_stem(pixels_of(y), packed.data_ptr(), packed_weight.data_ptr(), y.data_ptr(),
              norm.view.moments);
  EXPECT_LT(error_of(y, convolved), rounding);
  expect_moments(norm.sums.chunk(2)[0], y);

  const Tensor dy = values(0, 4);
  const Tensor out = at::empty_like(dy);
  const Tensor chosen = at::empty_like(dy);
  const Tensor places = at::empty_like(dy, at::kByte);
  const Tensor mask = random_mask(out);
  const PoolChoice choice = {chosen.data_ptr(), address_of<std::uint8_t>(places)};
  launch_normalize_pool({.shape = pixels_of(y),
                         .x = y.data_ptr(),
                         .norm = norm.view,
                         .out = out.data_ptr(),
                         .mask = address_of<std::uint8_t>(mask)},
                        choice);
  // The pool must choose among the rounded values.
  const Tensor rounded = exact(y).requires_grad_();
  nhwc(at::max_pool2d(nchw(norm(rounded)), 3, 2, 1)).backward(exact(dy) * (out > 0));
  // The gradient between them is rounded once, and an image's mean magnifies that.
  convolved.backward(rounded.grad(), /*retain_graph=*/true);
  const Tensor right = exact_weight.grad().clone();
  exact_weight.mutable_grad().zero_();
  convolved.backward(exact(rounded.grad().to(type)));
  const double bound = std::max(rounding, 1.5 * error_of(exact_weight.grad(), right));

  launch_merge_gradient({pixels_of(dy), dy.data_ptr(), chosen.data_ptr(), norm.view}, {},
                        address_of<std::uint8_t>(mask));
  const Tensor parts =
      poisoned({stem_gradient_parts(pixels_of(y)), packed_weight.numel()}, at::kFloat);
  launch_stem_gradient({pixels_of(y), dy.data_ptr(), y.data_ptr(), norm.view}, choice,
                       packed.data_ptr(), address_of<float>(parts));
  const Tensor dw =
      parts.sum(0).view(packed_weight.sizes()).narrow(2, 0, kStemRows).narrow(3, 0, 3);
  EXPECT_LT(error_of(nchw(dw), right), bound);
  norm.expect_gradients();
}

INSTANTIATE_TEST_SUITE_P(Sizes, StemKernels,
                         testing::Combine(kTypes,
                                          testing::Values(Size{3, 5, kStemChannels},
                                                          Size{2, 32, kStemChannels},
                                                          Size{1, 45, kStemChannels}),
                                          kMeans));
/// Enough tiles that each block takes several.
INSTANTIATE_TEST_SUITE_P(
    FullSize, StemKernels,
    testing::Values(std::tuple{
        at::kHalf,
        test_device().is_cpu() ? Size{3, 45, kStemChannels} : Size{64, 224, kStemChannels}, 1.0}));

}  // namespace
}  // namespace ddpbench
