// The ResNet-9 of the fast CIFAR-10 recipe (github.com/99991/cifar10-fast-simple).

#include "workloads/cifar10/net.hpp"

#include <array>

#include "engine/layers/sync_batch_norm.hpp"
#include "workloads/cifar10/constants.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

constexpr std::int64_t kPatchValues = 27;
constexpr double kCeluAlpha = 0.3;
constexpr double kLogitScale = 0.125;
constexpr double kLabelSmoothing = 0.2;

/// BatchNorm without a scale, in which image i belongs to group i mod 16. Each group has its own
/// statistics; evaluation uses their mean.
class GhostNorm : public Layer {
 public:
  explicit GhostNorm(std::int64_t channels)
      : bias_(register_parameter("bias", torch::zeros({channels}))),
        mean_(register_buffer("running_mean", torch::zeros({kGhostGroups * channels}))),
        variance_(register_buffer("running_var", torch::ones({kGhostGroups * channels}))) {}

  Tensor forward(const Tensor& x) override {
    if (!is_training()) {
      return normalise(x, bias_, mean_.view({kGhostGroups, -1}).mean(0),
                       variance_.view({kGhostGroups, -1}).mean(0));
    }
    const Tensor grouped = x.contiguous().view({-1, mean_.numel(), x.size(2), x.size(3)});
    return normalise(grouped, bias_.repeat({kGhostGroups}), mean_, variance_).view(x.sizes());
  }

 private:
  /// cuDNN takes only a BatchNorm that has a scale.
  Tensor normalise(const Tensor& x, const Tensor& bias, const Tensor& mean,
                   const Tensor& variance) const {
    return at::batch_norm(x, at::ones_like(bias), bias, mean, variance, is_training(),
                          kBatchNormMomentum, kBatchNormEpsilon, /*cudnn_enabled=*/true);
  }

  Tensor bias_;
  Tensor mean_;
  Tensor variance_;
};

struct UnitShape {
  std::int64_t channels;
  std::int64_t kernel = 3;
  bool pools = false;
  bool ends_residual = false;  ///< Adds the input of the unit before it.
};

constexpr std::array<UnitShape, 8> kUnits = {{{64, 1},
                                              {128, 3, true},
                                              {128},
                                              {128, 3, false, true},
                                              {256, 3, true},
                                              {512, 3, true},
                                              {512},
                                              {512, 3, false, true}}};

class Unit : public Layer {
 public:
  Unit(std::int64_t inputs, const UnitShape& shape, std::int64_t multiply_adds)
      : pools_(shape.pools),
        conv_(register_module(
            "conv",
            std::make_shared<Dense>(
                at::IntArrayRef{shape.channels, inputs, shape.kernel, shape.kernel}, false))),
        norm_(register_module("norm", std::make_shared<GhostNorm>(shape.channels))) {
    conv_->set_work(multiply_adds);
  }

  Tensor forward(const Tensor& input) override {
    const Tensor x = (*conv_)(input);
    return at::celu((*norm_)(pools_ ? at::max_pool2d(x, 2) : x), kCeluAlpha);
  }

 private:
  bool pools_;
  std::shared_ptr<Dense> conv_;
  std::shared_ptr<GhostNorm> norm_;
};

class CifarNet : public Model {
 public:
  CifarNet() {
    whiten_ = register_module(
        "whiten", std::make_shared<Dense>(at::IntArrayRef{kPatchValues, 3, 3, 3}, false));
    whiten_->weight().set_requires_grad(false);
    std::int64_t channels = kPatchValues;
    std::int64_t side = kCifarSide;
    multiply_adds_ = kPatchValues * kPatchValues * side * side;
    for (const UnitShape& shape : kUnits) {
      const std::int64_t unit_work =
          channels * shape.channels * shape.kernel * shape.kernel * side * side;
      units_.push_back(register_module("unit" + std::to_string(units_.size() + 1),
                                       std::make_shared<Unit>(channels, shape, unit_work)));
      multiply_adds_ += unit_work;
      channels = shape.channels;
      if (shape.pools) side /= 2;
    }
    fc_ = register_module("fc",
                          std::make_shared<Dense>(at::IntArrayRef{kCifarClasses, channels}, false));
    multiply_adds_ += kCifarClasses * channels;
    fc_->set_work(kCifarClasses * channels);
  }

  Figure gflop_per_image() const override { return training_gflop(multiply_adds_); }

  Tensor forward(const Tensor& images) override {
    Tensor x = (*whiten_)(images);
    Tensor earlier;
    for (std::size_t i = 0; i < kUnits.size(); ++i) {
      Tensor output = (*units_[i])(x);
      if (kUnits[i].ends_residual) output = output + earlier;
      earlier = std::exchange(x, output);
    }
    return (*fc_)(at::max_pool2d(x, 4).flatten(1)) * kLogitScale;
  }

  Tensor loss(const Tensor& logits, const Tensor& labels) const override {
    return at::cross_entropy_loss(logits.to(at::promote_types(logits.scalar_type(), at::kFloat)),
                                  labels, {}, at::Reduction::Mean, -100, kLabelSmoothing);
  }

  Tensor predict(const Tensor& images) override {
    return (forward(images) + forward(images.flip(3))) / 2;
  }

 private:
  std::shared_ptr<Dense> whiten_;
  std::vector<std::shared_ptr<Unit>> units_;
  std::shared_ptr<Dense> fc_;
  std::int64_t multiply_adds_ = 0;
};

}  // namespace

std::shared_ptr<Model> make_cifar_net() { return std::make_shared<CifarNet>(); }

}  // namespace ddpbench
