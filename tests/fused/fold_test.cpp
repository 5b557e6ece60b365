// The folded convolution and BatchNorm against autograd in float64.

#include "fused/convolution.hpp"
#include "fused/flat.hpp"
#include "kernel_fixture.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

struct Pass {
  Tensor out;
  Tensor dx;
  Tensor dw;
};

struct FoldKernels : KernelTest {
  void SetUp() override {
    if (!has_product_kernel()) GTEST_SKIP() << "this GPU has no product kernel";
  }

  Pass folded() const {
    torch::nn::Module layer;
    const Tensor own = layer.register_module("conv", std::make_shared<torch::nn::Module>())
                           ->register_parameter("weight", weight.unflatten(1, {-1, 1, 1}).clone());
    const auto backend = make_test_backend();
    FusedContext context(layer, flatten_parameters({own}), type, *backend, {});
    context.sums = zero_sums(2 * x.size(3));
    FoldedConv fold(context, "conv");

    const Tensor out = poisoned(dy.sizes(), type);
    const Tensor dy_sums = channel_sums(dy);
    launch_moments(pixels_of(x), x.data_ptr(), fold.input_sums());
    fold.measure(x, norm.view);
    launch_product({.shape = pixels_of(out), .first = fold.term(), .out = out.data_ptr()});
    fold.measure_gradient(dy, address_of<double>(dy_sums));
    return {out, fold.backward(dy), own.grad().flatten(1)};
  }

  Pass by_autograd(at::ScalarType in) const {
    const Tensor input = x.to(in).detach().requires_grad_();
    const Tensor matrix = weight.to(in).detach().requires_grad_();
    const Tensor y = at::linear(input, matrix);
    const Tensor out = in == at::kDouble
                           ? norm(y)
                           : nhwc(at::batch_norm(nchw(y), norm.state[0], norm.state[1], {}, {},
                                                 true, 0.1, 1e-5, true));
    out.backward(dy.to(in));
    return {out, input.grad(), matrix.grad()};
  }

  // The Gram matrix squares the mean. A folded layer reads a ReLU's output, whose mean is about one
  // deviation; ten is large for it.
  Tensor x = values(mean / 10, 1, size.channels == 256 ? 256 : 128);
  Tensor dy = values(0.1);
  Tensor weight = random_values({size.channels, x.size(3)}, at::kFloat);
  TwinNorm norm{dy};
};

TEST_P(FoldKernels, AreAConvolutionAndItsNorm) {
  const Pass ours = folded();
  const Pass right = by_autograd(at::kDouble);
  EXPECT_LT(error_of(ours.out, right.out), 1.5 * rounding);
  EXPECT_LT(error_of(ours.dx, right.dx), 1.5 * rounding);
  // Tensor cores cut off their sums rather than round them, so what comes from a Gram matrix is
  // held to fp16's rounding rather than to fp32's.
  EXPECT_LT(error_of(ours.dw, right.dw), 0x1p-11);
  norm.expect_running_statistics(0x1p-11);
  norm.expect_gradients(0x1p-11);
}

/// That error grows with the length of the sums.
using FoldKernelsAtFullSize = FoldKernels;

TEST_P(FoldKernelsAtFullSize, AreAsCloseAsTheStockLayers) {
  const Pass ours = folded();
  const Pass right = by_autograd(at::kDouble);
  const Pass stock = by_autograd(type);
  std::cout << "running variance " << error_of(norm.state[3], norm.running[1]);
  for (const auto part : {&Pass::out, &Pass::dx, &Pass::dw}) {
    const double own = error_of(ours.*part, right.*part);
    const double peer = error_of(stock.*part, right.*part);
    std::cout << "; " << own << " against " << peer;
    EXPECT_LT(own, 1.2 * peer);
  }
  std::cout << '\n';
}

INSTANTIATE_TEST_SUITE_P(
    Sizes, FoldKernels,
    testing::Combine(kTypes, testing::Values(Size{3, 3, 64}, Size{3, 13, 192}, Size{2, 8, 256}),
                     kMeans));
// The emulator takes a smaller size.
INSTANTIATE_TEST_SUITE_P(
    Sizes, FoldKernelsAtFullSize,
    testing::Combine(kTypes, testing::Values(Size{test_device().is_cpu() ? 1 : 256, 28, 512}),
                     testing::Values(10.0, 100.0)));

}  // namespace
}  // namespace ddpbench
