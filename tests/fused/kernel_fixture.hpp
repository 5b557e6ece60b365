#pragma once

#include <gtest/gtest.h>

#include "bench.hpp"

namespace ddpbench {

inline constexpr double kFloatError = 2e-4;

inline at::Tensor nchw(const at::Tensor& x) { return x.permute({0, 3, 1, 2}); }
inline at::Tensor nhwc(const at::Tensor& x) { return x.permute({0, 2, 3, 1}); }
inline at::Tensor channel_sums(const at::Tensor& x) { return exact(x).sum({0, 1, 2}); }
inline at::Tensor zero_sums(std::int64_t count) {
  return at::zeros({count}, at::device(test_device()).dtype(at::kDouble));
}

inline at::Tensor random_mask(const at::Tensor& x) { return empty_mask(x).random_(256); }
inline at::Tensor bits_of(const at::Tensor& mask, const at::Tensor& like) {
  const at::Tensor places = at::arange(8, mask.options());
  return at::bitwise_right_shift(mask.unsqueeze(1), places).bitwise_and(1).view(like.sizes());
}

/// What an addend with this stride stands for.
inline at::Tensor spread_out(const at::Tensor& addend, const at::Tensor& like, int stride) {
  at::Tensor full = at::zeros(like.sizes(), exact(addend).options());
  full.slice(1, 0, {}, stride).slice(2, 0, {}, stride).copy_(addend);
  return full;
}

/// The variance shows errors that the sum of squares would hide.
inline void expect_moments(const at::Tensor& moments, const at::Tensor& x) {
  const at::Tensor means = moments.view({2, -1}) / pixels_of(x).rows;
  EXPECT_LT(error_of(means[0], exact(x).mean({0, 1, 2})), kFloatError);
  EXPECT_LT(error_of(means[1] - means[0].square(), exact(x).var({0, 1, 2}, /*unbiased=*/false)),
            kFloatError);
}

/// A BatchNorm for the kernels, and its twin in float64. Some of its weights are negative.
struct TwinNorm {
  explicit TwinNorm(const at::Tensor& x)
      : state(random_values({6, x.size(3)}, at::kFloat)),
        sums(zero_sums(4 * x.size(3))),
        weight(exact(state[0]).requires_grad_()),
        bias(exact(state[1]).requires_grad_()),
        running(exact(state.narrow(0, 2, 2))) {
    const auto row = [&](int i) { return address_of<float>(state[i]); };
    view = {row(0), row(1), row(2), row(3), row(4), row(5), address_of<double>(sums)};
    view.gradient_sums = view.moments + 2 * x.size(3);
    view.count = pixels_of(x).rows;
    view.momentum = 0.1F;
    view.epsilon = 1e-5F;
  }

  at::Tensor operator()(const at::Tensor& x) const {
    return nhwc(at::batch_norm(nchw(x).contiguous(), weight, bias, running[0], running[1], true,
                               0.1, 1e-5, false));
  }
  void measure(const at::Tensor& x) const {
    launch_moments(pixels_of(x), x.data_ptr(), view.moments);
  }
  void expect_running_statistics(double bound = kFloatError) const {
    EXPECT_LT(error_of(state[2], running[0]), bound);
    EXPECT_LT(error_of(state[3], running[1]), bound);
  }
  void expect_gradients(double bound = kFloatError) const {
    EXPECT_LT(error_of(state[4], weight.grad()), bound);
    EXPECT_LT(error_of(state[5], bias.grad()), bound);
  }

  at::Tensor state;
  at::Tensor sums;
  at::Tensor weight;
  at::Tensor bias;
  at::Tensor running;
  NormView view;
};

/// As the kernels see it. A value within rounding of 0 may fall on either side.
inline at::Tensor passes_relu(const TwinNorm& norm, const at::Tensor& x) {
  const at::Tensor out = at::empty_like(x);
  const at::Tensor mask = empty_mask(x);
  NormalizeArguments arguments = {.shape = pixels_of(x),
                                  .x = x.data_ptr(),
                                  .norm = norm.view,
                                  .out = out.data_ptr(),
                                  .mask = address_of<std::uint8_t>(mask)};
  arguments.norm.momentum = 0;
  launch_normalize(arguments);
  return bits_of(mask, x);
}

/// For `dy` as the gradient of relu(norm(x)).
inline void expect_gradient_sums(const TwinNorm& norm, const at::Tensor& x, const at::Tensor& dy) {
  const at::Tensor passed = exact(dy) * passes_relu(norm, x);
  const at::Tensor centred = exact(x) - exact(x).mean({0, 1, 2});
  EXPECT_LT(error_of(norm.sums.chunk(2)[1],
                     at::cat({channel_sums(passed), channel_sums(passed * centred)})),
            kFloatError);
}

struct Size {
  std::int64_t images;
  std::int64_t side;
  std::int64_t channels;
};

/// The type, the size and the inputs' mean, in standard deviations.
struct KernelTest : testing::TestWithParam<std::tuple<at::ScalarType, Size, double>> {
  KernelTest() { at::manual_seed(1); }
  void SetUp() override {
    if (gpu_lacks(type)) GTEST_SKIP() << "this GPU has no bf16";
  }

  at::Tensor values(double around = 0, int stride = 1, std::int64_t channels = 0) const {
    const std::int64_t side = (size.side + stride - 1) / stride;
    return random_values({size.images, side, side, channels > 0 ? channels : size.channels}, type,
                         around);
  }

  at::ScalarType type = std::get<0>(GetParam());
  Size size = std::get<1>(GetParam());
  double mean = std::get<2>(GetParam());
  /// Half a unit in the last place, which one rounding cannot exceed and two rarely do.
  double rounding = type == at::kHalf ? 0x1p-11 : 0x1p-8;
};

inline const auto kTypes = testing::Values(at::kHalf, at::kBFloat16);
inline const auto kWideSizes = testing::Values(Size{3, 3, 64}, Size{3, 13, 192}, Size{2, 8, 256});
inline const auto kMeans = testing::Values(0.0, 100.0);

}  // namespace ddpbench
