// Hopper's 3 x 3 convolution between two norms, against autograd in float64.

#include "kernel_fixture.hpp"

namespace ddpbench {
namespace {

using at::Tensor;
using ConvolutionKernel = KernelTest;

TEST_P(ConvolutionKernel, ForwardAndBackward) {
  const Tensor x = values(mean);
  if (!has_convolution(pixels_of(x), this_gpu())) GTEST_SKIP() << "this GPU has no such kernel";
  const Tensor weights = random_values({size.channels, 3, 3, size.channels}, type).div_(24);
  const Tensor normalized = poisoned(x.sizes(), type);
  const Tensor y = poisoned(x.sizes(), type);
  const TwinNorm first(x);
  const TwinNorm second(y);
  first.measure(x);
  launch_convolution({pixels_of(x), x.data_ptr(), normalized.data_ptr(), weights.data_ptr(),
                      y.data_ptr(), first.view, second.view});
  EXPECT_LT(error_of(normalized, first(exact(x)).relu()), rounding);
  first.expect_running_statistics();
  const Tensor input = exact(normalized).requires_grad_();
  const Tensor convolved = nhwc(at::conv2d(nchw(input), nchw(exact(weights)), {}, 1, 1));
  EXPECT_LT(error_of(y, convolved), rounding);
  expect_moments(second.sums.chunk(2)[0], y);

  const Tensor gradient = values();
  const Tensor dy = poisoned(x.sizes(), type);
  const Tensor dx = poisoned(x.sizes(), type);
  const Tensor transposed = weights.transpose(0, 3).contiguous();
  launch_gradient_sums(
      {pixels_of(y), gradient.data_ptr(), y.data_ptr(), second.view, /*relu=*/true});
  launch_convolution_gradient({pixels_of(x), gradient.data_ptr(), dy.data_ptr(),
                               transposed.data_ptr(), dx.data_ptr(), first.view, second.view,
                               x.data_ptr(), y.data_ptr()});
  const Tensor rounded = exact(y).requires_grad_();
  second(rounded).backward(exact(gradient) * passes_relu(second, y));
  EXPECT_LT(error_of(dy, rounded.grad()), rounding);
  second.expect_gradients();
  convolved.backward(exact(dy));
  EXPECT_LT(error_of(dx, input.grad()), rounding);
  expect_gradient_sums(first, x, dx);
}

INSTANTIATE_TEST_SUITE_P(Sizes, ConvolutionKernel,
                         testing::Values(std::tuple{at::kHalf, Size{3, 2, 64}, 0.0},
                                         std::tuple{at::kBFloat16, Size{3, 13, 64}, 100.0},
                                         std::tuple{at::kHalf, Size{1, 62, 64}, 100.0}));

}  // namespace
}  // namespace ddpbench
