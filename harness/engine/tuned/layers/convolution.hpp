#pragma once

#include "engine/tuned/layers/context.hpp"

namespace ddpbench {

/// Deeper products are bound by arithmetic rather than by memory, so folding and merging do not
/// pay.
inline constexpr std::int64_t kDeepestProduct = 256;

/// A convolution without bias: pointwise ones as matrix products, most others by cuDNN.
class FusedConv {
 public:
  FusedConv(const FusedContext& context, const std::string& name, std::int64_t stride);

  /// Also gives the output's moments.
  at::Tensor forward(const at::Tensor& x, double* moments) const;
  at::Tensor input_gradient(const at::Tensor& dy, const at::Tensor& x,
                            const ProductExtras& extras = {}) const;
  /// Computed aside.
  void weight_gradient(const at::Tensor& dy, const at::Tensor& x) const;

  /// Whether launch_convolution can take its place, for an input of that shape.
  bool has_own_kernel(const at::Tensor& x) const;
  /// As that kernel takes them.
  at::Tensor packed_weights(bool backward) const;

  bool pointwise() const { return weight_.size(2) == 1; }
  /// Of a pointwise convolution: outputs x inputs.
  at::Tensor matrix() const { return weight_.flatten(1); }

 private:
  std::int64_t padding() const { return weight_.size(2) / 2; }
  at::Tensor library_gradient(const at::Tensor& dy, const at::Tensor& x, bool of_input) const;

  const FusedContext* context_;
  at::Tensor weight_;
  at::Tensor gradient_;
  std::int64_t stride_;
};

/// A pointwise convolution and its BatchNorm as one matrix, so that the convolution's wide output
/// never exists. The statistics come from the narrow input's Gram matrix.
class FoldedConv {
 public:
  FoldedConv(FusedContext& context, const std::string& name);

  /// Keeps its own copy of the input: `x` at that stride, behind `norm` and a ReLU if that is set.
  const at::Tensor& take(const at::Tensor& x, int stride, const NormView& norm = {});
  /// Gives the norm its moments. Once the ranks have shared them, `term` is the layer's output.
  void measure(const NormView& norm);
  ProductTerm term();

  /// Backward begins with dy'a, which the caller makes with this.
  Partner partner() const;
  /// Gives the norm its gradient sums. Once they are shared, `backward` ends the pass.
  void measure_gradient(const double* dy_sums);
  at::Tensor backward(const at::Tensor& dy, const ProductExtras& extras = {});

 private:
  const FusedContext* context_;
  at::Tensor weight_;
  at::Tensor gradient_;
  at::Tensor input_sums_;
  at::Tensor input_;
  /// The buffers behind the views, made on first use: most layers are never folded.
  std::vector<at::Tensor> buffers_;
  at::Tensor pivot_;
  at::Tensor square_;
  at::Tensor scatter_;
  at::Tensor weighted_;
  FoldView view_;
  FoldGradientView gradient_view_;

  void allocate(const at::Tensor& input);
};

}  // namespace ddpbench
