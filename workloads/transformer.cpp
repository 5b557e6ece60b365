#include "workloads/transformer.hpp"

#include <fmt/core.h>

#include "engine/optimizers/adamw.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

constexpr std::int64_t kHeadWidth = 64;
constexpr double kInitialDeviation = 0.02;
constexpr double kAdamWRate = 1e-4;

std::optional<std::int64_t> chosen_size(const Config& config, const char* key) {
  const auto* size = std::get_if<std::int64_t>(&config.stored.at(key));
  return size != nullptr ? std::optional(*size) : std::nullopt;
}

class TransformerBlock final : public Layer {
 public:
  explicit TransformerBlock(const TransformerShape& shape) : shape_(shape) {
    // Attention's two products count in full even under a causal mask, as is usual.
    qkv_->set_work((3 * shape.width + 2 * shape.tokens) * shape.width * shape.tokens);
  }

  Tensor forward(const Tensor& input) override {
    const Tensor x = input + (*proj_)((*attention_)((*qkv_)((*norm1_)(input))));
    return x + (*fc2_)((*gelu_)((*fc1_)((*norm2_)(x))));
  }

 private:
  std::shared_ptr<Layer> add_norm(const std::string& name) {
    return register_module(name, std::make_shared<LayerNorm>(shape_));
  }

  /// The sizes are in multiples of the model's width.
  std::shared_ptr<Layer> add_linear(const std::string& name, int inputs, int outputs) {
    const auto layer = std::make_shared<Dense>(
        at::IntArrayRef{outputs * shape_.width, inputs * shape_.width}, true);
    layer->set_work(layer->weight().numel() * shape_.tokens);
    return register_module(name, layer);
  }

  std::shared_ptr<Layer> add(const std::string& name, Operation::Function function) {
    return register_module(name, std::make_shared<Operation>(std::move(function)));
  }

  Tensor attend(const Tensor& qkv) const {
    const auto parts = qkv.split(shape_.width, 2);
    const auto heads = [&](std::size_t part) {
      return parts[part].unflatten(2, {-1, kHeadWidth}).transpose(1, 2);
    };
    return at::scaled_dot_product_attention(heads(0), heads(1), heads(2), {}, 0, shape_.causal)
        .transpose(1, 2)
        .flatten(2);
  }

  TransformerShape shape_;
  std::shared_ptr<Layer> norm1_ = add_norm("norm1");
  std::shared_ptr<Layer> qkv_ = add_linear("qkv", 1, 3);
  std::shared_ptr<Layer> attention_ =
      add("attention", [this](const Tensor& x) { return attend(x); });
  std::shared_ptr<Layer> proj_ = add_linear("proj", 1, 1);
  std::shared_ptr<Layer> norm2_ = add_norm("norm2");
  std::shared_ptr<Layer> fc1_ = add_linear("fc1", 1, 4);
  std::shared_ptr<Layer> gelu_ =
      add("gelu", [this](const Tensor& x) { return at::gelu(x, shape_.gelu); });
  std::shared_ptr<Layer> fc2_ = add_linear("fc2", 4, 1);
};

Conflict transformer_conflict(const Config& config, const Settings& asked) {
  if (const auto key = first_changed(asked, {"channels_last", "sync_bn", "average_bn"})) {
    return fmt::format("{} does not apply to {}, which is a transformer", *key, config.workload);
  }
  if (chosen_size(config, "transformer_width").value_or(0) % kHeadWidth != 0) {
    return fmt::format("transformer_width must be a multiple of {}, the width of a head",
                       kHeadWidth);
  }
  // AdamW would divide by zero.
  if (config.optimizer.momentum == 1) return "momentum is AdamW's beta1, which must be below 1";
  return std::nullopt;
}

}  // namespace

TransformerShape TransformerShape::resized(const Config& config) const {
  TransformerShape shape = *this;
  shape.layers = chosen_size(config, "transformer_layers").value_or(layers);
  shape.width = chosen_size(config, "transformer_width").value_or(width);
  return shape;
}

LayerNorm::LayerNorm(const TransformerShape& shape)
    : weight_(register_parameter("weight", torch::ones({shape.width}))),
      bias_(register_parameter("bias", torch::zeros({shape.width}))),
      epsilon_(shape.norm_epsilon) {}

Tensor LayerNorm::forward(const Tensor& input) {
  return at::layer_norm(input, weight_.sizes(), weight_, bias_, epsilon_);
}

void Transformer::initialize(at::Generator& random) {
  const at::NoGradGuard no_grad;
  for (const auto& item : named_parameters()) {
    if (item.key().ends_with("bias")) item.value().zero_();
    if (item.value().dim() > 1) item.value().normal_(0, kInitialDeviation, random);
  }
}

Figure Transformer::gflop_per_image() const {
  double multiply_adds = 0;
  for (const auto& module : modules(/*include_self=*/false)) {
    if (const auto* layer = module->as<Layer>()) multiply_adds += layer->work();
  }
  return training_gflop(static_cast<std::int64_t>(multiply_adds));
}

void Transformer::add_blocks(const TransformerShape& shape) {
  const auto folder = register_module("blocks", std::make_shared<torch::nn::Module>());
  for (std::int64_t i = 0; i < shape.layers; ++i) {
    blocks_.push_back(
        folder->register_module(std::to_string(i), std::make_shared<TransformerBlock>(shape)));
  }
}

Tensor Transformer::through_blocks(Tensor x) const {
  for (const auto& block : blocks_) x = (*block)(x);
  return x;
}

Workload transformer_workload(WorkloadSpec spec) {
  spec.transformer = true;
  spec.default_lr = kAdamWRate;
  spec.traits.own_optimizer = true;
  spec.traits.suits_channels_last = false;
  spec.unused_keys.insert(spec.unused_keys.end(), {"channels_last", "sync_bn", "average_bn"});
  spec.own_options.push_back({"transformer_layers", kinds::integer(1, 128), "",
                              "A transformer's blocks, instead of the published model's"});
  spec.own_options.push_back({"transformer_width", kinds::integer(kHeadWidth, 8192), "",
                              "Its width, instead of the published model's; a multiple of 64"});
  spec.conflict = [own = spec.conflict](const Config& config, const Settings& asked) {
    const Conflict conflict = transformer_conflict(config, asked);
    return conflict ? conflict : own(config, asked);
  };
  return {.spec = std::move(spec),
          .make_optimizer = [](const std::shared_ptr<Model>& model, const Config& config) {
            return std::make_unique<AdamW>(model->parameters(), config);
          }};
}

}  // namespace ddpbench
