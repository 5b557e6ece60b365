#pragma once

#include <vector>

#include "engine/tuned/kernels/fused.hpp"
#include "engine/tuned/kernels/product/gpu_kind.hpp"

// A matrix product for pointwise convolutions whose time goes to memory. What counts is the end:
// bias, residual, ReLU, mask and sums are applied before the result leaves the chip.
namespace ddpbench {

/// left (rows x depth) times the transpose of right (channels x depth), plus a bias.
struct ProductTerm {
  const void* left = nullptr;
  const void* right = nullptr;
  int depth = 0;
  const float* bias = nullptr;
};

/// The transposed result times `values` (rows x depth) goes to `outer`.
struct Partner {
  const void* values = nullptr;
  int depth = 0;
  float* outer = nullptr;
};

/// The result times the transpose of `right` (channels x depth) goes to `out`, with its moments.
struct NextProduct {
  const void* right = nullptr;
  int channels = 0;
  void* out = nullptr;
  double* moments = nullptr;
};

/// What the next layer needs of a product's result: moments, x, partners or the next product. Only
/// Hopper's kernels make them on the way, and elsewhere they cost another pass.
struct ProductExtras {
  double* moments = nullptr;
  /// The result is the gradient of relu(norm(x)), and the norm gets its gradient sums.
  const void* x = nullptr;
  NormView norm;
  Partner partners[2];  // NOLINT(modernize-avoid-c-arrays): kernels cannot use std::array
  /// A kernel writes the partners' results here instead, side by side, in as many parts as its plan
  /// has. The caller adds them up.
  float* outer_parts = nullptr;
  NextProduct next;

  bool any() const {
    return moments != nullptr || x != nullptr || partners[0].depth > 0 || next.out != nullptr;
  }
};

inline constexpr int kProductMultiple = 64;
struct ProductArguments {
  Pixels shape;  ///< Of `out`. Its channels and the depths are multiples of kProductMultiple.
  ProductTerm first;
  float first_scale = 1;  ///< Of the first product, without its bias.
  ProductTerm second;
  Addend addend;  ///< May be `out`.
  void* out = nullptr;
  /// If set, a ReLU follows and writes this mask. That excludes a gate and sums.
  std::uint8_t* relu_mask = nullptr;
  const std::uint8_t* gate = nullptr;  ///< If set, values whose bit is clear become 0.
  double* out_sums = nullptr;
  ProductExtras extras;  ///< With a ReLU only `next`, and with a gate or sums only partners.
};

/// One way to run a product as a single kernel.
struct ProductPlan {
  MatrixUnit unit = MatrixUnit::volta;
  int width = 0;   ///< The channels that a block takes.
  int stages = 0;  ///< Slices of the operands that it holds at once.
  int parts = 0;   ///< For Hopper: the blocks among which the rows are shared out.
};

/// The plans that suit such a GPU, the most promising first. With extras there may be none.
std::vector<ProductPlan> plans_for(const ProductArguments& arguments, GpuKind gpu);
void launch_product(const ProductArguments& arguments, const ProductPlan& plan);

/// Whether launch_convolution takes that shape there.
bool has_convolution(Pixels shape, GpuKind gpu);

/// A bottleneck's 3 x 3 convolution with stride 1, and the norms on both sides of it.
struct ConvolutionArguments {
  Pixels shape;
  /// Forward, the first norm's input. Backward, the gradient of relu(second norm).
  const void* input = nullptr;
  void* through_norm = nullptr;   ///< Gets the input behind that norm and its ReLU.
  const void* weights = nullptr;  ///< Forward outputs x 3 x 3 x inputs, backward inputs first.
  void* out = nullptr;
  NormView first;
  NormView second;
  /// For backward: the two norms' inputs.
  const void* first_x = nullptr;
  const void* second_x = nullptr;
};
/// Updates the first norm's running statistics, and gives the second its moments.
void launch_convolution(const ConvolutionArguments& arguments);
/// Writes the second norm's gradients, and gives the first its gradient sums.
void launch_convolution_gradient(const ConvolutionArguments& arguments);

}  // namespace ddpbench
