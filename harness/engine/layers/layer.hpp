#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <string>

#include "config/injection.hpp"

namespace ddpbench {

/// A module with one input and one output.
class Layer : public torch::nn::Module {
 public:
  virtual at::Tensor forward(const at::Tensor& input) = 0;
  /// `forward`, under the layer's name in a profile.
  at::Tensor operator()(const at::Tensor& input);

  /// The multiply-adds per sample of a layer that has parameters. `predict` uses the layers' shares
  /// of the total to estimate when each gradient is ready.
  void set_work(std::int64_t multiply_adds) { work_ = static_cast<double>(multiply_adds); }
  double work() const { return work_; }

 private:
  friend void name_layers(torch::nn::Module& model, const Injection& inject, int rank, int passes);

  std::string path_;
  double planted_ms_ = 0;
  double work_ = 0;
};

/// Tells each layer its path in `model`, and gives the one that `inject` names its delay, spread
/// over the passes of a step. Throws InputError if there is no such layer.
void name_layers(torch::nn::Module& model, const Injection& inject, int rank, int passes);

/// A layer without parameters, such as a pooling.
class Operation final : public Layer {
 public:
  using Function = std::function<at::Tensor(const at::Tensor&)>;

  explicit Operation(Function function) : function_(std::move(function)) {}
  at::Tensor forward(const at::Tensor& input) override { return function_(input); }

 private:
  Function function_;
};

/// torch.nn.Linear, or for a weight of 4 or 5 dimensions a convolution that keeps the input's size.
class Dense final : public Layer {
 public:
  /// `shape` is outputs, inputs, and the kernel's sides.
  Dense(at::IntArrayRef shape, bool with_bias);

  /// As PyTorch does by default.
  void initialize(at::Generator& random);
  at::Tensor forward(const at::Tensor& input) override;
  const at::Tensor& weight() const { return weight_; }

 private:
  at::Tensor weight_;
  at::Tensor bias_;
};

/// Initialises every Dense in `model`.
void initialize_dense_layers(torch::nn::Module& model, at::Generator& random);

}  // namespace ddpbench
