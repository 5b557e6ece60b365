#pragma once

#include <torch/nn/module.h>

#include <memory>

#include "config/config.hpp"
#include "results/parts.hpp"

namespace ddpbench {

/// A module with one input and one output.
class Layer : public torch::nn::Module {
 public:
  virtual at::Tensor forward(const at::Tensor& input) = 0;
};

/// An image classifier: images in, logits out. It is built on the CPU in single precision, with
/// its large tensors left unset, which is cheap.
class Workload : public Layer {
 public:
  virtual void initialize(at::Generator& random) = 0;
  /// Of one training step, where the workload computes at all.
  virtual Figure gflop_per_image() const = 0;
};

std::shared_ptr<Workload> make_resnet(const Config& config, std::int64_t classes);
std::shared_ptr<Workload> make_timed(const Config& config, std::int64_t classes);

inline std::shared_ptr<Workload> make_workload(const Config& config, std::int64_t classes) {
  return config.workload == "timed" ? make_timed(config, classes) : make_resnet(config, classes);
}

}  // namespace ddpbench
