// The folded convolution and BatchNorm against autograd in float64.

#include "engine/tuned/layers/convolution.hpp"
#include "engine/tuned/layers/flat.hpp"
#include "engine/tuned/layers/products.hpp"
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
    fold.take(x, 1);
    fold.measure(norm.view);
    multiply(context, {.shape = pixels_of(out), .first = fold.term(), .out = out.data_ptr()});
    take_extras(context, dy, {.partners = {fold.partner()}});
    fold.measure_gradient(address_of<double>(dy_sums));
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

  Tensor x = values(mean, 1, size.channels == 192 ? 64 : size.channels == 256 ? 256 : 128);
  Tensor dy = values(0.1);
  Tensor weight = random_values({size.channels, x.size(3)}, at::kFloat);
  TwinNorm norm{dy};
};

TEST_P(FoldKernels, AreAConvolutionAndItsNorm) {
  const Pass ours = folded();
  const Pass right = by_autograd(at::kDouble);
  EXPECT_LT(error_of(ours.out, right.out), 1.5 * rounding);
  EXPECT_LT(error_of(ours.dx, right.dx), 1.5 * rounding);
  // Taking the pivot off rounds the input once more.
  EXPECT_LT(error_of(ours.dw, right.dw), rounding);
  norm.expect_running_statistics(rounding / 2);
  norm.expect_gradients(rounding);
}

/// What tensor cores cut off grows with the length of their sums.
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

INSTANTIATE_TEST_SUITE_P(Sizes, FoldKernels, testing::Combine(kTypes, kWideSizes, kMeans));
// The emulator takes a smaller size.
INSTANTIATE_TEST_SUITE_P(
    Sizes, FoldKernelsAtFullSize,
    testing::Combine(kTypes, testing::Values(Size{test_device().is_cpu() ? 1 : 256, 28, 512}),
                     testing::Values(1.0, 100.0)));

}  // namespace
}  // namespace ddpbench
