// ViT-B/16 (Dosovitskiy et al., 2020), as google/vit-base-patch16-224 has it. Query, key and value
// come from one product, as in timm and torchvision.

#include <fmt/core.h>

#include "workloads/transformer.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

constexpr std::int64_t kPatchSide = 16;

class Patches final : public Layer {
 public:
  explicit Patches(const TransformerShape& shape)
      : weight_(
            register_parameter("weight", torch::empty({shape.width, 3, kPatchSide, kPatchSide}))),
        bias_(register_parameter("bias", torch::empty({shape.width}))) {
    set_work(weight_.numel() * (shape.tokens - 1));
  }

  Tensor forward(const Tensor& images) override {
    return at::conv2d(images, weight_, bias_, kPatchSide).flatten(2).transpose(1, 2);
  }

 private:
  Tensor weight_;
  Tensor bias_;
};

/// Puts the class token before the patches, and adds each token's position.
class PatchPositions final : public Layer {
 public:
  explicit PatchPositions(const TransformerShape& shape)
      : class_token_(register_parameter("class_token", torch::empty({1, 1, shape.width}))),
        positions_(register_parameter("positions", torch::empty({1, shape.tokens, shape.width}))) {}

  Tensor forward(const Tensor& patches) override {
    return at::cat({class_token_.expand({patches.size(0), -1, -1}), patches}, 1) + positions_;
  }

 private:
  Tensor class_token_;
  Tensor positions_;
};

class VisionTransformer final : public Transformer {
 public:
  VisionTransformer(const TransformerShape& shape, std::int64_t classes)
      : patches_(register_module("patches", std::make_shared<Patches>(shape))),
        embedding_(register_module("embedding", std::make_shared<PatchPositions>(shape))) {
    add_blocks(shape);
    norm_ = register_module("norm", std::make_shared<LayerNorm>(shape));
    head_ = register_module("head",
                            std::make_shared<Dense>(at::IntArrayRef{classes, shape.width}, true));
    head_->set_work(classes * shape.width);
  }

  Tensor forward(const Tensor& images) override {
    return (*head_)((*norm_)(through_blocks((*embedding_)((*patches_)(images)))).select(1, 0));
  }

  WeightNames weight_names() const override {
    const auto own = named_parameters();
    WeightNames names;
    names.tensors = {{"vit.embeddings.cls_token", own["embedding.class_token"]},
                     {"vit.embeddings.position_embeddings", own["embedding.positions"]}};
    for (const char* kind : {".weight", ".bias"}) {
      const auto add = [&](const std::string& theirs, const std::string& ours) {
        names.tensors.emplace_back(theirs + kind, own[ours + kind]);
      };
      add("vit.embeddings.patch_embeddings.projection", "patches");
      for (std::size_t i = 0; i < block_count(); ++i) {
        const std::string layer = fmt::format("vit.encoder.layer.{}.", i);
        const std::string block = fmt::format("blocks.{}.", i);
        const auto thirds = own[block + "qkv" + kind].detach().chunk(3);
        names.tensors.emplace_back(layer + "attention.attention.query" + kind, thirds[0]);
        names.tensors.emplace_back(layer + "attention.attention.key" + kind, thirds[1]);
        names.tensors.emplace_back(layer + "attention.attention.value" + kind, thirds[2]);
        add(layer + "layernorm_before", block + "norm1");
        add(layer + "attention.output.dense", block + "proj");
        add(layer + "layernorm_after", block + "norm2");
        add(layer + "intermediate.dense", block + "fc1");
        add(layer + "output.dense", block + "fc2");
      }
      add("vit.layernorm", "norm");
      add("classifier", "head");
    }
    return names;
  }

 private:
  std::shared_ptr<Layer> patches_;
  std::shared_ptr<Layer> embedding_;
  std::shared_ptr<Layer> norm_;
  std::shared_ptr<Layer> head_;
};

Conflict check_whole_patches(const Config& config, const Settings& /*asked*/) {
  if (config.image_size % kPatchSide == 0) return std::nullopt;
  return fmt::format("{} needs an image_size that is a multiple of {}, the side of a patch",
                     config.workload, kPatchSide);
}

}  // namespace

Workload vit_b_16_workload() {
  Workload workload = transformer_workload({.name = "vit_b_16", .conflict = check_whole_patches});
  workload.make_model = [](const Config& config, std::int64_t classes) {
    const std::int64_t across = config.image_size / kPatchSide;
    const TransformerShape base{
        .layers = 12, .width = 768, .tokens = across * across + 1, .norm_epsilon = 1e-12};
    return std::make_shared<VisionTransformer>(base.resized(config), classes);
  };
  return workload;
}

}  // namespace ddpbench
