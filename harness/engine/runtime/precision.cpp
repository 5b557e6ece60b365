#include "engine/runtime/precision.hpp"

#include <ATen/autocast_mode.h>
#include "config/workload_spec.hpp"

namespace ddpbench {
namespace {

at::MemoryFormat layout_of(const at::Tensor& tensor, const Config& config) {
  if (config.channels_last && tensor.dim() == 4) return at::MemoryFormat::ChannelsLast;
  if (config.channels_last && tensor.dim() == 5) return at::MemoryFormat::ChannelsLast3d;
  return at::MemoryFormat::Contiguous;
}

}  // namespace

at::ScalarType storage_type(const at::Tensor& tensor, const Config& config) {
  if (!tensor.is_floating_point()) return tensor.scalar_type();
  // Mixed precision keeps its weights in fp32. With half_weights, only biases and norms stay so.
  if (tensor.dim() > 1 && config.spec().half_weights) {
    if (config.precision == Precision::fp16) return at::kHalf;
    if (config.precision == Precision::bf16) return at::kBFloat16;
  }
  return config.precision == Precision::fp64 ? at::kDouble : at::kFloat;
}

void set_backend_switches(const Config& config) {
  at::globalContext().setBenchmarkCuDNN(config.cudnn_benchmark);
  at::globalContext().setAllowTF32CuDNN(config.precision != Precision::fp32_strict);
  at::globalContext().setAllowTF32CuBLAS(false);
}

void place_model(torch::nn::Module& model, const Config& config, c10::Device device) {
  const at::NoGradGuard no_grad;
  for (const auto& tensors : {model.parameters(), model.buffers()}) {
    for (const at::Tensor& tensor : tensors) {
      const auto type = storage_type(tensor, config);
      tensor.set_data(tensor.to(device, type, false, /*copy=*/true, layout_of(tensor, config)));
    }
  }
}

at::Tensor as_input(const at::Tensor& images, const Config& config) {
  return images.to(storage_type(images, config), false, false, layout_of(images, config));
}

Precision autocast_precision(const Config& config) {
  return config.spec().half_weights ? Precision::fp32 : config.precision;
}

Autocast::Autocast(Precision precision, c10::DeviceType device) : device_(device) {
  if (precision != Precision::fp16 && precision != Precision::bf16) return;
  at::autocast::set_autocast_dtype(device_,
                                   precision == Precision::fp16 ? at::kHalf : at::kBFloat16);
  at::autocast::set_autocast_enabled(device_, true);
}

Autocast::~Autocast() {
  at::autocast::set_autocast_enabled(device_, false);
  // Otherwise the next step would reuse this step's casts of the weights.
  at::autocast::clear_cache();
}

}  // namespace ddpbench
