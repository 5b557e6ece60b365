#pragma once

#include <vector>

#include "config/config.hpp"
#include "engine/layers/layer.hpp"
#include "results/schema/parts.hpp"
#include "results/schema/workload.hpp"

namespace ddpbench {

/// How a weights file names and shapes a model's tensors.
struct WeightNames {
  /// The model's own tensors, or views of them.
  std::vector<std::pair<std::string, at::Tensor>> tensors;
  std::string prefix;                ///< A name in the file may have this in front.
  std::vector<std::string> ignored;  ///< The file may hold these too.
};

/// A workload's network: a batch of samples in, logits out. It is built on the CPU in single
/// precision, with its large tensors left unset, which is cheap.
class Model : public Layer {
 public:
  /// Sets the first weights; by default, those of every Dense layer.
  virtual void initialize(at::Generator& random) { initialize_dense_layers(*this, random); }
  /// Of one training step, where that is known.
  virtual Figure gflop_per_image() const { return std::nullopt; }
  /// The mean over the batch; by default, of the cross-entropy.
  virtual at::Tensor loss(const at::Tensor& logits, const at::Tensor& labels) const;
  /// The logits by which validation judges.
  virtual at::Tensor predict(const at::Tensor& images) { return forward(images); }
  /// By default, the parameters and buffers under their own names.
  virtual WeightNames weight_names() const;
};

/// Two operations per multiply-add of the forward pass, and backward counts as two of those passes.
inline double training_gflop(std::int64_t multiply_adds) {
  return 6e-9 * static_cast<double>(multiply_adds);
}

/// The parameters that are not frozen.
std::vector<at::Tensor> trained(std::vector<at::Tensor> parameters);

/// How many values its parameters hold, frozen ones included.
std::int64_t count_parameters(const Model& model);

/// Its trained tensors and its buffers, in the types that the config gives them.
ModelShape describe_shape(const Model& model, const Config& config);

}  // namespace ddpbench
