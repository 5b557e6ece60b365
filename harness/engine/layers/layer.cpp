#include "engine/layers/layer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/timing/occupy.hpp"
#include "engine/timing/ranges.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {

at::Tensor Layer::operator()(const at::Tensor& input) {
  if (path_.empty()) return forward(input);
  const NamedRange range(TraceEvent::Kind::layer, path_.c_str());
  if (planted_ms_ > 0) {
    const NamedRange delay(TraceEvent::Kind::op, "ddpbench::occupy");
    occupy(input.device(), planted_ms_);
  }
  return forward(input);
}

void name_layers(torch::nn::Module& model, const Injection& inject, int rank, int passes) {
  std::vector<std::string> paths;
  for (const auto& item : model.named_modules("", /*include_self=*/false)) {
    auto* layer = item.value()->as<Layer>();
    if (layer == nullptr) continue;
    layer->path_ = paths.emplace_back(item.key());
    if (item.key() == inject.layer && inject.reaches(rank)) layer->planted_ms_ = inject.ms / passes;
  }
  if (inject.layer.empty() || std::count(paths.begin(), paths.end(), inject.layer) > 0) return;
  throw InputError(fmt::format("inject names the layer {}, which the model lacks; it has '{}'",
                               in_quotes(inject.layer),
                               nearest(inject.layer, paths).value_or(paths.at(0))));
}

Dense::Dense(at::IntArrayRef shape, bool with_bias)
    : weight_(register_parameter("weight", torch::empty(shape))) {
  if (with_bias) bias_ = register_parameter("bias", torch::empty({shape[0]}));
}

void Dense::initialize(at::Generator& random) {
  const at::NoGradGuard no_grad;
  const double bound = 1 / std::sqrt(static_cast<double>(weight_[0].numel()));
  weight_.uniform_(-bound, bound, random);
  if (bias_.defined()) bias_.uniform_(-bound, bound, random);
}

at::Tensor Dense::forward(const at::Tensor& input) {
  if (weight_.dim() == 2) return at::linear(input, weight_, bias_);
  const std::int64_t padding = weight_.size(2) / 2;
  return weight_.dim() == 4 ? at::conv2d(input, weight_, bias_, 1, padding)
                            : at::conv3d(input, weight_, bias_, 1, padding);
}

void initialize_dense_layers(torch::nn::Module& model, at::Generator& random) {
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (auto* dense = module->as<Dense>()) dense->initialize(random);
  }
}

}  // namespace ddpbench
