#pragma once

#include <ATen/core/Tensor.h>
#include <torch/nn/module.h>

#include "config/config.hpp"

namespace ddpbench {

/// Sets PyTorch's process-wide switches for TF32 and cuDNN autotuning.
void set_backend_switches(const Config& config);

/// The type in which the config keeps this weight, buffer or input. Integers keep theirs.
at::ScalarType storage_type(const at::Tensor& tensor, const Config& config);

/// Gives the model its device, type and layout.
void place_model(torch::nn::Module& model, const Config& config, c10::Device device);

/// Gives images the model's type and layout; free if they have them.
at::Tensor as_input(const at::Tensor& images, const Config& config);

/// What to give Autocast: a workload with half_weights computes in the type of its weights.
Precision autocast_precision(const Config& config);

/// `torch.autocast` for fp16 and bf16, and nothing for the other precisions.
class Autocast {
 public:
  Autocast(Precision precision, c10::DeviceType device);
  ~Autocast();
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;

 private:
  c10::DeviceType device_;
};

}  // namespace ddpbench
