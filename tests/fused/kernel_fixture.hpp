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

struct Size {
  std::int64_t images;
  std::int64_t side;
  std::int64_t channels;
};

/// The type, the size and the inputs' mean, in standard deviations.
struct KernelTest : testing::TestWithParam<std::tuple<at::ScalarType, Size, double>> {
  KernelTest() { at::manual_seed(1); }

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
inline const auto kMeans = testing::Values(0.0, 100.0);

}  // namespace ddpbench
