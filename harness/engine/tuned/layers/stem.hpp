#pragma once

#include "engine/tuned/layers/block.hpp"

namespace ddpbench {

/// ResNet's first convolution, BatchNorm, ReLU and max pool.
class FusedStem {
 public:
  explicit FusedStem(FusedContext& context);

  /// Copies images of any layout and floating-point type into the stem's own input.
  void take(const at::Tensor& images);
  at::Tensor forward();
  void backward(const BlockGradient& gradient);

  OutputGate gate() const { return {address_of<std::uint8_t>(mask_)}; }

 private:
  PoolChoice choice() const { return {chosen_.data_ptr(), address_of<std::uint8_t>(places_)}; }

  NormSet norm_;
  at::Tensor weight_;
  at::Tensor packed_weight_;
  at::Tensor packed_images_;
  std::int64_t side_ = 0;  ///< Of the output.
  at::Tensor output_;
  at::Tensor mask_;
  at::Tensor chosen_;
  at::Tensor places_;
};

}  // namespace ddpbench
