// ResNet v1.5 (He et al., 2015, with the stride on the 3x3 convolution), with torchvision's tensor
// names and initialisation.

#include <array>
#include <cmath>

#include "engine/layers/batch_norm.hpp"
#include "support/errors.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

/// The activation at one point of the network, and the work up to there, for one image.
struct Flow {
  std::int64_t channels;
  std::int64_t side;
  std::int64_t multiply_adds = 0;

  void shrink(std::int64_t stride) { side = (side + stride - 1) / stride; }
};

class Conv : public Layer {
 public:
  Conv(Flow& flow, std::int64_t channels, std::int64_t kernel, std::int64_t stride)
      : weight_(
            register_parameter("weight", torch::empty({channels, flow.channels, kernel, kernel}))),
        stride_(stride),
        padding_(kernel / 2) {
    flow.channels = channels;
    flow.shrink(stride);
    flow.multiply_adds += weight_.numel() * flow.side * flow.side;
    set_work(weight_.numel() * flow.side * flow.side);
  }

  /// Kaiming's normal distribution, by fan-out.
  void initialize(at::Generator& random) {
    const std::int64_t fan_out = weight_.numel() / weight_.size(1);
    weight_.normal_(0, std::sqrt(2.0 / static_cast<double>(fan_out)), random);
  }

  Tensor forward(const Tensor& x) override { return at::conv2d(x, weight_, {}, stride_, padding_); }

 private:
  Tensor weight_;
  std::int64_t stride_;
  std::int64_t padding_;
};

struct ConvNorm {
  ConvNorm(torch::nn::Module& owner, const std::string& conv_name, const std::string& norm_name,
           Flow& flow, std::int64_t channels, std::int64_t kernel, std::int64_t stride)
      : conv(owner.register_module(conv_name,
                                   std::make_shared<Conv>(flow, channels, kernel, stride))),
        norm(owner.register_module(norm_name, std::make_shared<BatchNorm>(channels))) {}

  Tensor operator()(const Tensor& x) const { return (*norm)((*conv)(x)); }

  std::shared_ptr<Conv> conv;
  std::shared_ptr<BatchNorm> norm;
};

std::shared_ptr<torch::nn::Module> add_folder(torch::nn::Module& owner, const std::string& name) {
  return owner.register_module(name, std::make_shared<torch::nn::Module>());
}

class Block : public Layer {
 public:
  Block(Flow& flow, bool bottleneck, std::int64_t width, std::int64_t stride) {
    Flow bypass = {flow.channels, flow.side};
    if (bottleneck) {
      add(flow, width, 1, 1);
      add(flow, width, 3, stride);
      add(flow, 4 * width, 1, 1);
    } else {
      add(flow, width, 3, stride);
      add(flow, width, 3, 1);
    }
    if (stride != 1 || bypass.channels != flow.channels) {
      downsample_.emplace(*add_folder(*this, "downsample"), "0", "1", bypass, flow.channels, 1,
                          stride);
      flow.multiply_adds += bypass.multiply_adds;
    }
  }

  Tensor forward(const Tensor& input) override {
    Tensor x = input;
    for (const ConvNorm& unit : path_) {
      x = unit(x);
      if (&unit != &path_.back()) x.relu_();
    }
    return x.add_(downsample_ ? (*downsample_)(input) : input).relu_();
  }

 private:
  void add(Flow& flow, std::int64_t channels, std::int64_t kernel, std::int64_t stride) {
    const std::string number = std::to_string(path_.size() + 1);
    path_.emplace_back(*this, "conv" + number, "bn" + number, flow, channels, kernel, stride);
  }

  std::vector<ConvNorm> path_;
  std::optional<ConvNorm> downsample_;
};

struct Depth {
  bool bottleneck;
  std::array<int, 4> blocks;
};

class ResNet : public Model {
 public:
  ResNet(const Depth& depth, std::int64_t image_size, std::int64_t classes)
      : flow_{3, image_size}, stem_(*this, "conv1", "bn1", flow_, 64, 7, 2) {
    flow_.shrink(2);
    for (std::size_t stage = 0; stage < depth.blocks.size(); ++stage) {
      const auto folder = add_folder(*this, "layer" + std::to_string(stage + 1));
      for (int i = 0; i < depth.blocks[stage]; ++i) {
        const int stride = stage > 0 && i == 0 ? 2 : 1;
        blocks_.push_back(folder->register_module(
            std::to_string(i),
            std::make_shared<Block>(flow_, depth.bottleneck, 64 << stage, stride)));
      }
    }
    fc_ = register_module("fc",
                          std::make_shared<Dense>(at::IntArrayRef{classes, flow_.channels}, true));
    flow_.multiply_adds += classes * flow_.channels;
    fc_->set_work(classes * flow_.channels);
  }

  void initialize(at::Generator& random) override {
    const at::NoGradGuard no_grad;
    for (const auto& module : modules(/*include_self=*/false)) {
      if (auto* conv = module->as<Conv>()) conv->initialize(random);
    }
    fc_->initialize(random);
  }

  Figure gflop_per_image() const override { return training_gflop(flow_.multiply_adds); }

  Tensor forward(const Tensor& images) override {
    Tensor x = (*maxpool_)((*relu_)(stem_(images)));
    for (const auto& block : blocks_) x = (*block)(x);
    return (*fc_)((*avgpool_)(x));
  }

 private:
  std::shared_ptr<Layer> add(const std::string& name, Operation::Function function) {
    return register_module(name, std::make_shared<Operation>(std::move(function)));
  }

  Flow flow_;
  ConvNorm stem_;
  std::shared_ptr<Layer> relu_ = add("relu", [](const Tensor& x) { return x.relu_(); });
  std::shared_ptr<Layer> maxpool_ =
      add("maxpool", [](const Tensor& x) { return at::max_pool2d(x, 3, 2, 1); });
  std::shared_ptr<Layer> avgpool_ = add("avgpool", [](const Tensor& x) {
    return at::adaptive_avg_pool2d(x, {1, 1}).flatten(1);
  });
  std::vector<std::shared_ptr<Block>> blocks_;
  std::shared_ptr<Dense> fc_;
};

/// The last stage sees 1/32 of the image's side, and BatchNorm needs two values per channel. This
/// throws, so that a sweep is refused as a whole.
Conflict check_batch_norm_has_values(const Config& config, const Settings& /*asked*/) {
  const int images = config.batch_size.value_or(2) * (config.sync_bn ? config.world_size : 1);
  if (images == 1 && config.image_size <= 32) {
    throw InputError("batch_size 1 needs an image_size above 32: BatchNorm would see one value");
  }
  return std::nullopt;
}

Workload resnet_of(const char* name, Depth depth) {
  return {.spec = {.name = name,
                   .fused_layers = depth.bottleneck ? FusedLayers::bottleneck_blocks
                                                    : FusedLayers::basic_blocks,
                   .conflict = check_batch_norm_has_values},
          .make_model = [depth](const Config& config, std::int64_t classes) {
            return std::make_shared<ResNet>(depth, config.image_size, classes);
          }};
}

}  // namespace

Workload resnet18_workload() { return resnet_of("resnet18", {false, {2, 2, 2, 2}}); }
Workload resnet34_workload() { return resnet_of("resnet34", {false, {3, 4, 6, 3}}); }
Workload resnet50_workload() { return resnet_of("resnet50", {true, {3, 4, 6, 3}}); }
Workload resnet101_workload() { return resnet_of("resnet101", {true, {3, 4, 23, 3}}); }
Workload resnet152_workload() { return resnet_of("resnet152", {true, {3, 8, 36, 3}}); }

}  // namespace ddpbench
