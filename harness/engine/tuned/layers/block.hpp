#pragma once

#include <optional>
#include <vector>

#include "engine/tuned/layers/convolution.hpp"
#include "engine/tuned/layers/norms.hpp"

namespace ddpbench {

/// The ReLU at the end of a block, as the backward pass of the next block needs it.
struct OutputGate {
  const std::uint8_t* mask = nullptr;
  double* gradient_sums = nullptr;  ///< If the block wants the sums of its masked gradient.
};

/// The gradient of a block's output: main + addend, still to be masked, unless `merged`.
struct BlockGradient {
  at::Tensor main;
  at::Tensor addend;
  int addend_stride = 1;
  bool merged = false;

  Addend second() const { return {address_of(addend), addend_stride}; }
};

/// One of ResNet's basic or bottleneck blocks, with its backward pass written out.
class FusedBlock {
 public:
  FusedBlock(FusedContext& context, const std::string& name, int stride);

  at::Tensor forward(const at::Tensor& input);
  /// Overwrites `gradient.main`. The parameters' gradients are ready on the current stream after.
  /// Without a mask in `below`, the result is never merged.
  BlockGradient backward(const BlockGradient& gradient, OutputGate below);

  OutputGate gate() const;

 private:
  /// A convolution and what it keeps for backward.
  struct Step {
    FusedConv conv;
    std::optional<FoldedConv> fold;
    at::Tensor input;
    at::Tensor output;
  };
  struct Inner {
    Step step;
    NormSet norm;
  };

  void measure_end(Step& step, const at::Tensor& input, std::size_t layer);
  at::Tensor end_forward(const at::Tensor& input);
  void merge(const BlockGradient& gradient);
  void measure_end_gradient(Step& step, const at::Tensor& dy, std::size_t layer);
  at::Tensor end_backward(Step& step, const at::Tensor& dy, std::size_t layer);
  static void inner_backward(Inner& inner, const at::Tensor& dy);
  BlockGradient first_backward(const at::Tensor& dy, const at::Tensor& bypass, OutputGate below);

  FusedContext* context_;
  int stride_;
  std::int64_t channels_ = 0;
  std::vector<Inner> inner_;
  // The two convolutions whose normalised outputs are added, and their norms in that order.
  std::optional<Step> last_;
  std::optional<Step> downsample_;
  std::optional<NormSet> end_norms_;
  at::Tensor dy_sums_;
  at::Tensor mask_;
  bool folded_ = false;
};

}  // namespace ddpbench
