#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <memory>

#include "engine/tuned/layers/backend.hpp"
#include "engine/tuned/layers/options.hpp"

namespace ddpbench {

/// A classifier's two passes in a form that a CUDA graph can replay: they read their own copy of
/// the images, and never wait for the device.
class Passes {
 public:
  /// Told of each parameter once its gradient is ready on the current stream.
  using Ready = std::function<void(const at::Tensor& parameter)>;

  virtual ~Passes() = default;

  /// Copies the images, which have the same shape every time.
  virtual void take(const at::Tensor& images) = 0;
  /// Returns the logits.
  virtual at::Tensor forward() = 0;
  /// Overwrites the parameters' gradients.
  virtual void backward(const at::Tensor& logits_gradient, const Ready& ready) = 0;
};

/// For a ResNet in channels-last layout, whose parameters flatten_parameters has made `flat`.
/// `type` is one of the two 16-bit types.
std::unique_ptr<Passes> make_fused_resnet(const torch::nn::Module& model, const at::Tensor& flat,
                                          at::ScalarType type, FusedBackend& backend,
                                          FusedOptions options);

}  // namespace ddpbench
