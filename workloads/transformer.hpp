#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workloads/workload.hpp"

// What the transformer workloads share: the block, the sizes that a user may change, and AdamW.
namespace ddpbench {

struct TransformerShape {
  std::int64_t layers = 0;
  std::int64_t width = 0;
  std::int64_t tokens = 0;  ///< Per sample.
  bool causal = false;
  const char* gelu = "none";  ///< As PyTorch's `approximate`.
  double norm_epsilon = 1e-5;

  /// With the config's `transformer_layers` and `transformer_width`, where it sets them.
  TransformerShape resized(const Config& config) const;
};

class LayerNorm final : public Layer {
 public:
  explicit LayerNorm(const TransformerShape& shape);
  at::Tensor forward(const at::Tensor& input) override;

 private:
  at::Tensor weight_;
  at::Tensor bias_;
  double epsilon_;
};

/// A model that is built around a stack of blocks, each with attention and then a perceptron.
class Transformer : public Model {
 public:
  /// Matrices and embeddings are normal with a deviation of 0.02, and biases are zero.
  void initialize(at::Generator& random) override;
  Figure gflop_per_image() const override;

 protected:
  /// Registers them as blocks.N, each with norm1, qkv, proj, norm2, fc1 and fc2.
  void add_blocks(const TransformerShape& shape);
  at::Tensor through_blocks(at::Tensor x) const;
  std::size_t block_count() const { return blocks_.size(); }

 private:
  std::vector<std::shared_ptr<Layer>> blocks_;
};

/// A workload that trains with AdamW, and refuses the settings of convolutional networks.
Workload transformer_workload(WorkloadSpec spec);

}  // namespace ddpbench
