#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "config/config.hpp"
#include "engine/dist/collectives/ddp.hpp"
#include "engine/stock/engine.hpp"

namespace ddpbench {

/// The stock engine: one optimizer update after another, as an eager PyTorch script does them.
class Trainer final : public Engine {
 public:
  Trainer(const Config& config, std::int64_t classes, const Device& device, Group* group,
          Timeline& timeline);

  /// On a GPU the host waits only where PyTorch's would.
  void step(Feed& feed) override;

  Model& model() const override { return *model_; }
  Optimizer& optimizer() override { return *optimizer_; }
  at::Tensor loss() const override { return loss_; }
  at::Tensor logits() const override { return logits_; }

  void after_each_phase(const std::function<void(Activity)>& listener) override {
    listener_ = listener;
  }
  void read_metrics_in_every_step() override;

 private:
  template <class Work>
  void phase(Activity activity, Work&& work);
  void read_metrics(const Batch& batch);
  at::Tensor forward(const Batch& batch);
  void backward(const at::Tensor& loss);
  double delay_ms(Injection::Phase phase) const;

  Config config_;
  c10::Device device_;
  Group* group_;
  int rank_;
  Timeline& timeline_;
  std::shared_ptr<Model> model_;
  std::unique_ptr<Optimizer> optimizer_;
  std::optional<Ddp> ddp_;
  at::Tensor loss_;
  at::Tensor logits_;
  std::int64_t steps_ = 0;
  std::function<void(Activity)> listener_;
};

/// Equal for two models exactly when their parameters have the same bits, barring a hash collision.
std::string parameter_fingerprint(const torch::nn::Module& model);

}  // namespace ddpbench
