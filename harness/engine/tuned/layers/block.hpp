#pragma once

#include <optional>
#include <vector>

#include "engine/tuned/layers/convolution.hpp"
#include "engine/tuned/layers/norms.hpp"

namespace ddpbench {

/// The ReLU at the end of a block, as the backward pass of the next block needs it.
struct OutputGate {
  const std::uint8_t* mask = nullptr;
  // What a folded block wants to know of its masked gradient.
  double* gradient_sums = nullptr;
  ProductExtras extras;
};

/// The gradient of a block's output: main + addend, still to be masked. If `merged`, it is `main`,
/// and all that its OutputGate asked for is done.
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

  /// It may already compute the first convolution of the block `above`.
  at::Tensor forward(const at::Tensor& input, FusedBlock* above = nullptr);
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

    at::Tensor normalized() const {
      at::Tensor x = at::empty_like(step.output);
      launch_normalize(norm.forward_of(step.output, x));
      return x;
    }
    /// For whatever makes the gradient of the norm's output.
    ProductExtras gradient_extras() const {
      return {.x = step.output.data_ptr(), .norm = norm.view(step.output)};
    }
  };

  void measure_end(Step& step, const at::Tensor& input, std::size_t layer);
  void middle_forward();
  at::Tensor end_forward(const at::Tensor& input, FusedBlock* above);
  NextProduct begin_with(const at::Tensor& input);
  ProductExtras partners() const;
  void merge(const BlockGradient& gradient);
  void measure_end_gradients(const BlockGradient& gradient);
  at::Tensor end_backward(Step& step, const at::Tensor& dy, std::size_t layer,
                          const ProductExtras& extras = {});
  static void inner_backward(Inner& inner, const at::Tensor& dy);
  at::Tensor middle_backward(const at::Tensor& dy);
  BlockGradient first_backward(const at::Tensor& dy, const at::Tensor& bypass, OutputGate below);

  FusedContext* context_;
  int stride_;
  std::int64_t channels_ = 0;
  std::vector<Inner> inner_;
  // The two convolutions whose normalised outputs are added, and their norms in that order.
  std::optional<Step> last_;
  std::optional<Step> downsample_;
  std::optional<NormSet> end_norms_;
  at::Tensor transposed_;  ///< The first convolution's matrix, if its gradient can be merged.
  at::Tensor dy_sums_;
  at::Tensor mask_;
  bool folded_ = false;
  bool begun_ = false;  ///< The block below has computed the first convolution.
};

}  // namespace ddpbench
