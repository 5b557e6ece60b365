#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/function_hook.h>

#include "engine/runtime/precision.hpp"
#include "engine/tuned/graph/tuned.hpp"

namespace ddpbench {
namespace {

class ReadyHook final : public torch::autograd::PostAccumulateGradHook {
 public:
  explicit ReadyHook(std::shared_ptr<Passes::Ready> ready) : ready_(std::move(ready)) {}
  void operator()(const at::Tensor& parameter) override { (*ready_)(parameter); }

 private:
  std::shared_ptr<Passes::Ready> ready_;
};

class AutogradPasses final : public Passes {
 public:
  AutogradPasses(Config config, Model& model, const std::vector<at::Tensor>& parameters,
                 const at::Tensor& flat)
      : config_(std::move(config)), model_(model), gradients_(flat.grad()) {
    for (const at::Tensor& parameter : parameters) {
      torch::autograd::impl::set_post_acc_grad_hooks(parameter,
                                                     std::make_unique<ReadyHook>(ready_));
    }
  }

  void take(const at::Tensor& images) override {
    if (!images_.defined()) images_ = at::empty_like(as_input(images, config_));
    images_.copy_(images);
  }

  at::Tensor forward() override {
    const Autocast autocast(config_.precision, images_.device().type());
    logits_ = model_.forward(images_);
    return logits_.detach();
  }

  void backward(const at::Tensor& logits_gradient, const Ready& ready) override {
    // A graph is captured on one thread.
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    *ready_ = ready;
    gradients_.zero_();
    std::exchange(logits_, {}).backward(logits_gradient);
  }

 private:
  Config config_;
  Model& model_;
  at::Tensor gradients_;
  std::shared_ptr<Ready> ready_ = std::make_shared<Ready>();
  at::Tensor images_;
  at::Tensor logits_;
};

}  // namespace

std::unique_ptr<Passes> make_autograd_passes(const Config& config, Model& model,
                                             const std::vector<at::Tensor>& parameters,
                                             const at::Tensor& flat) {
  return std::make_unique<AutogradPasses>(config, model, parameters, flat);
}

}  // namespace ddpbench
