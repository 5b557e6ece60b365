#include "engine/layers/model.hpp"

#include <algorithm>

#include "engine/layers/batch_norm.hpp"
#include "engine/runtime/precision.hpp"

namespace ddpbench {
namespace {

int bytes_per_value(const at::Tensor& tensor, const Config& config) {
  return static_cast<int>(c10::elementSize(storage_type(tensor, config)));
}

/// A layer's work is done before the first of its gradients is ready, which is its last tensor's.
void add_tensors(ModelShape& shape, const torch::nn::Module& module, const Config& config) {
  const std::vector<at::Tensor> own = trained(module.parameters(/*recurse=*/false));
  if (own.empty()) return;
  for (const at::Tensor& tensor : own) {
    shape.tensors.push_back({tensor.numel(), bytes_per_value(tensor, config)});
  }
  const auto* layer = module.as<Layer>();
  const double stated = layer != nullptr ? layer->work() : 0;
  shape.tensors.back().work = shape.work_known ? stated : 1;
  shape.tensors.back().norm = module.as<BatchNorm>() != nullptr;
}

}  // namespace

at::Tensor Model::loss(const at::Tensor& logits, const at::Tensor& labels) const {
  return at::cross_entropy_loss(logits, labels);
}

WeightNames Model::weight_names() const {
  auto state = named_parameters();
  state.update(named_buffers());
  return {.tensors = state.pairs()};
}

std::vector<at::Tensor> trained(std::vector<at::Tensor> parameters) {
  std::erase_if(parameters, [](const at::Tensor& parameter) { return !parameter.requires_grad(); });
  return parameters;
}

std::int64_t count_parameters(const Model& model) {
  std::int64_t count = 0;
  for (const at::Tensor& parameter : model.parameters()) count += parameter.numel();
  return count;
}

ModelShape describe_shape(const Model& model, const Config& config) {
  const auto modules = model.modules(/*include_self=*/false);
  ModelShape shape;
  shape.work_known = std::any_of(modules.begin(), modules.end(), [](const auto& module) {
    const auto* layer = module->template as<Layer>();
    return layer != nullptr && layer->work() > 0;
  });
  add_tensors(shape, model, config);
  for (const auto& module : modules) add_tensors(shape, *module, config);
  std::erase_if(shape.tensors, [](const TensorShape& tensor) { return tensor.values == 0; });
  for (const at::Tensor& buffer : model.buffers()) {
    shape.buffer_bytes += buffer.numel() * bytes_per_value(buffer, config);
  }
  return shape;
}

}  // namespace ddpbench
