#pragma once

#include <memory>
#include <vector>

#include "config/config.hpp"
#include "engine/layers/layer.hpp"
#include "results/schema/parts.hpp"

namespace ddpbench {

/// An image classifier: images in, logits out. It is built on the CPU in single precision, with
/// its large tensors left unset, which is cheap.
class Workload : public Layer {
 public:
  virtual void initialize(at::Generator& random) = 0;
  /// Of one training step, where that is known.
  virtual Figure gflop_per_image() const = 0;
  /// The mean over the batch; by default, of the cross-entropy.
  virtual at::Tensor loss(const at::Tensor& logits, const at::Tensor& labels) const;
  /// The logits by which validation judges.
  virtual at::Tensor predict(const at::Tensor& images) { return forward(images); }
};

std::shared_ptr<Workload> make_resnet(const Config& config, std::int64_t classes);
std::shared_ptr<Workload> make_timed(const Config& config, std::int64_t classes);
std::shared_ptr<Workload> make_conv3d(const Config& config, std::int64_t classes);
std::shared_ptr<Workload> make_cifar_net();
std::shared_ptr<Workload> make_torchscript(const Config& config);

std::shared_ptr<Workload> make_workload(const Config& config, std::int64_t classes);

/// Two operations per multiply-add of the forward pass, and backward counts as two of those passes.
inline double training_gflop(std::int64_t multiply_adds) {
  return 6e-9 * static_cast<double>(multiply_adds);
}

/// Those that are not frozen.
std::vector<at::Tensor> trained(std::vector<at::Tensor> parameters);

/// How many values its parameters hold, frozen ones included.
std::int64_t count_parameters(const Workload& model);

}  // namespace ddpbench
