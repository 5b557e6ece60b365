#include <fmt/format.h>

#include <deque>

#include "engine/tuned/layers/flat.hpp"
#include "engine/tuned/layers/passes.hpp"
#include "engine/tuned/layers/stem.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

class FusedResNet final : public Passes {
 public:
  FusedResNet(const torch::nn::Module& model, const Tensor& flat, at::ScalarType type,
              FusedBackend& backend, FusedOptions options)
      : context_(model, flat, type, backend, std::move(options)),
        stem_(context_),
        weight_(context_.tensors.at("fc.weight")),
        bias_(context_.tensors.at("fc.bias")) {
    for (int stage = 1; stage <= 4; ++stage) {
      for (int i = 0;; ++i) {
        const std::string name = fmt::format("layer{}.{}", stage, i);
        if (!context_.tensors.contains(name + ".conv1.weight")) break;
        blocks_.emplace_back(context_, name, stage > 1 && i == 0 ? 2 : 1);
        names_.push_back(name + ".");
      }
    }
    for (const auto& [name, tensor] : context_.tensors) {
      if (name.ends_with("num_batches_tracked")) counters_.push_back(tensor);
    }
  }

  void take(const Tensor& images) override { stem_.take(images); }

  Tensor forward() override {
    const at::NoGradGuard no_grad;
    context_.backend->aside([this] { at::_foreach_add_(counters_, 1); });
    Tensor x;
    context_.begin_pass([&] { x = stem_.forward(); });
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      x = blocks_[i].forward(x, i + 1 < blocks_.size() ? &blocks_[i + 1] : nullptr);
    }
    side_ = x.size(1);
    features_ = x.mean({1, 2});
    return at::linear(features_, rounded(weight_), rounded(bias_));
  }

  void backward(const Tensor& logits_gradient, const Ready& ready) override {
    const at::NoGradGuard no_grad;
    BlockGradient gradient = {.main = head_backward(logits_gradient)};
    report_gradients("fc.", ready);
    for (std::size_t i = blocks_.size(); i-- > 0;) {
      gradient = blocks_[i].backward(gradient, i > 0 ? blocks_[i - 1].gate() : stem_.gate());
      report_gradients(names_[i], ready);
    }
    stem_.backward(gradient);
    report_gradients("bn1.", ready);
    report_gradients("conv1.", ready);
  }

 private:
  Tensor rounded(const Tensor& parameter) const { return same_part(context_.rounded, parameter); }

  Tensor head_backward(const Tensor& dy) {
    context_.backend->aside([this, dy, features = std::exchange(features_, {})] {
      context_.backend->sum_outer_products(dy, features, weight_.grad());
      at::sum_out(bias_.mutable_grad(), dy, {0}, false, at::kFloat);
    });
    const Tensor per_pixel = at::mm(dy, rounded(weight_)).div_(side_ * side_);
    // As 16-byte values, ATen copies a vec8 at a time.
    const Tensor spread = per_pixel.view(at::kComplexDouble)
                              .view({dy.size(0), 1, 1, -1})
                              .expand({-1, side_, side_, -1})
                              .contiguous();
    context_.backend->join();
    return spread.view(per_pixel.scalar_type());
  }

  void report_gradients(const std::string& prefix, const Ready& ready) const {
    for (auto at = context_.tensors.lower_bound(prefix);
         at != context_.tensors.end() && at->first.starts_with(prefix); ++at) {
      if (at->second.requires_grad()) ready(at->second);
    }
  }

  FusedContext context_;
  FusedStem stem_;
  std::deque<FusedBlock> blocks_;
  std::vector<std::string> names_;
  std::vector<Tensor> counters_;
  Tensor weight_;
  Tensor bias_;
  Tensor features_;
  std::int64_t side_ = 0;
};

}  // namespace

std::unique_ptr<Passes> make_fused_resnet(const torch::nn::Module& model, const at::Tensor& flat,
                                          at::ScalarType type, FusedBackend& backend,
                                          FusedOptions options) {
  return std::make_unique<FusedResNet>(model, flat, type, backend, std::move(options));
}

}  // namespace ddpbench
